package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"
	"time"
)

var client = http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 200}}

// quote asks the pricing service.
func quote(r *http.Request) error {
	response, err := client.Get(os.Getenv("PRICING") + "/?ms=" + r.FormValue("ms"))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("pricing: %s", response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

// audit stands for a write to a slow device.
func audit(*http.Request) error {
	time.Sleep(2 * time.Millisecond)
	return nil
}

// locked lets one request at a time take the step.
func locked(inner step) step {
	var mutex sync.Mutex
	return func(r *http.Request) error {
		mutex.Lock()
		defer mutex.Unlock()
		return inner(r)
	}
}
