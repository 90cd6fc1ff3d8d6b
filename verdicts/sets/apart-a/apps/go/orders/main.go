// Orders is a shop's order service, on net/http and database/sql.
package main

import (
	"crypto/sha256"
	"database/sql"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	_ "github.com/lib/pq"
)

var (
	address   = flag.String("listen", "127.0.0.1:8080", "where to listen")
	partner   = flag.String("partner", "127.0.0.1:9100", "the partner's address")
	partnerMs = flag.Int("partner-ms", 20, "how long the partner takes for a quote")
	poolSize  = flag.Int("pool", 10, "connections to PostgreSQL")
	refresh   = flag.String("refresh", "never", "how the price list is refreshed: never, in-place or swap")

	client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1000}}
)

func askPartner(ms int) ([]byte, error) {
	response, err := client.Get(fmt.Sprintf("http://%s/?ms=%d", *partner, ms))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

func quote() ([]byte, error) { return askPartner(*partnerMs) }

type priceList struct {
	sync.RWMutex
	prices []byte
}

func (list *priceList) keepFresh(inPlace bool) {
	for range time.Tick(1900 * time.Millisecond) {
		if inPlace {
			list.Lock()
		}
		prices, err := askPartner(1050)
		if !inPlace {
			list.Lock()
		}
		if err == nil {
			list.prices = prices
		}
		list.Unlock()
	}
}

func (list *priceList) price() ([]byte, error) {
	list.RLock()
	prices := string(list.prices)
	list.RUnlock()
	shipping, err := quote()
	return append(shipping, prices...), err
}

func charge(db *sql.DB) ([]byte, error) {
	tx, err := db.Begin()
	if err != nil {
		return nil, err
	}
	defer tx.Rollback()
	if _, err := tx.Exec("INSERT INTO payments (cents) VALUES ($1)", rand.IntN(10000)); err != nil {
		return nil, err
	}
	receipt, err := quote()
	if err != nil {
		return nil, err
	}
	return receipt, tx.Commit()
}

func sign(receipt []byte) []byte {
	digest := sha256.Sum256(receipt)
	for range 12000 {
		digest = sha256.Sum256(digest[:])
	}
	return fmt.Appendf(receipt, "%x\n", digest)
}

func route(path string, handle func() ([]byte, error)) {
	http.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
		body, err := handle()
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		w.Write(body)
	})
}

func main() {
	flag.Parse()
	db, err := sql.Open("postgres", "postgres://app:app@127.0.0.1/app?sslmode=disable")
	if err != nil {
		log.Fatal(err)
	}
	db.SetMaxOpenConns(*poolSize)
	db.SetMaxIdleConns(*poolSize)

	var list priceList
	if *refresh != "never" {
		go list.keepFresh(*refresh == "in-place")
	}

	route("/quote", quote)
	route("/price", list.price)
	route("/checkout", func() ([]byte, error) {
		receipt, err := charge(db)
		return sign(receipt), err
	})
	log.Fatal(http.ListenAndServe(*address, nil))
}
