// Partner stands for another team's service: it takes the time that a request asks for, and uses almost no CPU.
package main

import (
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"
)

func main() {
	address := flag.String("listen", "127.0.0.1:9100", "where to listen")
	capacity := flag.Int("capacity", 10000, "how many requests it works on at once")
	flag.Parse()

	slots := make(chan struct{}, *capacity)
	log.Fatal(http.ListenAndServe(*address, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mean, err := strconv.ParseFloat(r.FormValue("ms"), 64)
		if err != nil {
			http.Error(w, "ms must be a number", http.StatusBadRequest)
			return
		}
		slots <- struct{}{}
		// Real services do not answer in a constant time.
		time.Sleep(time.Duration(mean * (0.75 + rand.Float64()/2) * float64(time.Millisecond)))
		<-slots
		fmt.Fprintln(w, `{"ok":true}`)
	})))
}
