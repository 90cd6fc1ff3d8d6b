// Insurer stands for another organisation's API, which takes some time and serves a fixed number of requests at once.
package main

import (
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"net/http"
	"time"
)

func main() {
	address := flag.String("listen", "127.0.0.1:9000", "the address to listen on")
	delay := flag.Duration("delay", 10*time.Millisecond, "the mean time for a request")
	slots := flag.Int("slots", 1000, "how many requests are served at once")
	flag.Parse()

	taken := make(chan struct{}, *slots)
	http.HandleFunc("/cover", func(w http.ResponseWriter, _ *http.Request) {
		taken <- struct{}{}
		time.Sleep(*delay*4/5 + rand.N(*delay*2/5))
		<-taken
		fmt.Fprintln(w, `{"covered": true}`)
	})
	log.Fatal(http.ListenAndServe(*address, nil))
}
