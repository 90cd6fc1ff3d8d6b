// Partner stands for another company's API, such as a payment provider's.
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
	listen := flag.String("listen", "127.0.0.1:9100", "the address to listen on")
	delay := flag.Duration("delay", 0, "the mean time that a call takes")
	slots := flag.Int("slots", 10000, "how many calls are served at once; the others wait")
	cert := flag.String("cert", "", "a certificate, to speak TLS")
	key := flag.String("key", "", "the certificate's key")
	flag.Parse()

	serving := make(chan struct{}, *slots)
	http.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		serving <- struct{}{}
		time.Sleep(time.Duration(float64(*delay) * (0.75 + rand.Float64()/2)))
		<-serving
		fmt.Fprintln(w, `{"status":"ok"}`)
	})
	if *cert != "" {
		log.Fatal(http.ListenAndServeTLS(*listen, *cert, *key, nil))
	}
	log.Fatal(http.ListenAndServe(*listen, nil))
}
