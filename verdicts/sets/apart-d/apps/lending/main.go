// The lending API of a public library.
package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"regexp"
	"time"
)

const shelfMark = `^(?i)[\pL]{1,60}[ .]?[0-9]{1,60}(\.[0-9]{1,60})?( [\pL0-9]{1,200}){0,3}$`

var (
	listen      = flag.String("listen", "127.0.0.1:8080", "address to listen on")
	connections = flag.Int("connections", 0, "most connections to the partner; 0 is no limit")
	storage     = flag.Duration("storage", 10*time.Millisecond, "mean time to read a record")
	recompile   = flag.Bool("recompile", false, "compile the shelf mark pattern for each shelf mark")
)

// stamp derives the token on a loan slip, which costs about a millisecond of CPU.
func stamp(record []byte) [sha256.Size]byte {
	sum := sha256.Sum256(record)
	for range 8000 {
		sum = sha256.Sum256(sum[:])
	}
	return sum
}

func readRecord() { time.Sleep(*storage*4/5 + rand.N(*storage*2/5)) }

func interlibraryLoan(client *http.Client) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		response, err := client.Get("http://127.0.0.1:9000/")
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		record, err := io.ReadAll(response.Body)
		response.Body.Close()
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		fmt.Fprintf(w, "%x\n", stamp(record))
	}
}

func checkShelf(compiled *regexp.Regexp) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		valid := 0
		for number := range 12 {
			pattern := compiled
			if *recompile {
				pattern = regexp.MustCompile(shelfMark)
			}
			if pattern.MatchString(fmt.Sprintf("QA 76.%d K58", number)) {
				valid++
			}
		}
		fmt.Fprintln(w, valid)
	}
}

func main() {
	flag.Parse()
	client := &http.Client{Transport: &http.Transport{MaxConnsPerHost: *connections, MaxIdleConnsPerHost: 256}}
	http.Handle("/interlibrary", interlibraryLoan(client))
	http.Handle("/shelf", checkShelf(regexp.MustCompile(shelfMark)))
	http.HandleFunc("/title", func(w http.ResponseWriter, _ *http.Request) {
		readRecord()
		fmt.Fprintln(w, "on shelf")
	})
	http.HandleFunc("/renew", func(w http.ResponseWriter, r *http.Request) {
		readRecord()
		fmt.Fprintf(w, "%x\n", stamp([]byte(r.RemoteAddr)))
	})
	log.Fatal(http.ListenAndServe(*listen, nil))
}
