// Pricing is a service that takes a while to respond.
//
// The query's ms is that time, and its kb is CPU work: kilobytes to hash. In the environment, DELAY_MS is added to
// each response, and SLOTS limits how many requests are served at once.
package main

import (
	"crypto/md5"
	"fmt"
	"log"
	"net/http"
	"os"
	"strconv"
	"time"
)

// number is 0 for a setting that is left out.
func number(text string) int {
	value, _ := strconv.Atoi(text)
	return value
}

func main() {
	delay := number(os.Getenv("DELAY_MS"))
	slots := make(chan struct{}, number(os.Getenv("SLOTS")))
	tariffs := make([]byte, 1<<20)

	http.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if cap(slots) > 0 {
			slots <- struct{}{}
			defer func() { <-slots }()
		}
		time.Sleep(time.Duration(delay+number(r.FormValue("ms"))) * time.Millisecond)
		fmt.Fprintf(w, "%x\n", md5.Sum(tariffs[:number(r.FormValue("kb"))<<10]))
	})
	log.Fatal(http.ListenAndServe(os.Getenv("HOST")+":"+os.Getenv("PORT"), nil))
}
