// Booking takes referrals and books appointments.
package main

import (
	"database/sql"
	"fmt"
	"hash/fnv"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"

	_ "github.com/lib/pq"
)

type service struct {
	db       *sql.DB
	insurer  *http.Client
	counters int
}

var scannedPage = make([]byte, 1024)

func setting(name string, fallback int) int {
	if value, err := strconv.Atoi(os.Getenv(name)); err == nil {
		return value
	}
	return fallback
}

// checksum reads a scanned letter of `kb` kilobytes. A thousand take a little over a millisecond.
func checksum(r *http.Request) uint64 {
	kilobytes, _ := strconv.Atoi(r.FormValue("kb"))
	sum := fnv.New64a()
	for range kilobytes {
		sum.Write(scannedPage)
	}
	return sum.Sum64()
}

func (s service) checkCover() error {
	response, err := s.insurer.Get("http://" + os.Getenv("INSURER") + "/cover")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

func (s service) admit() error {
	if _, err := s.db.Exec("SELECT now()"); err != nil {
		return err
	}
	return s.checkCover()
}

func (s service) book() error {
	tx, err := s.db.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if _, err := tx.Exec("UPDATE counters SET ticket = ticket + 1 WHERE id = $1", rand.N(s.counters)); err != nil {
		return err
	}
	if err := s.checkCover(); err != nil {
		return err
	}
	return tx.Commit()
}

// route answers with the letter's checksum, once the action has succeeded.
func route(path string, action func() error) {
	http.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
		if err := action(); err != nil {
			log.Print(err)
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		fmt.Fprintf(w, "%x\n", checksum(r))
	})
}

func main() {
	db, err := sql.Open("postgres", "postgres://app:app@127.0.0.1/app?sslmode=disable")
	if err != nil {
		log.Fatal(err)
	}
	db.SetMaxOpenConns(60)
	db.SetMaxIdleConns(60)
	transport := &http.Transport{MaxConnsPerHost: setting("INSURER_CONNECTIONS", 0), MaxIdleConnsPerHost: 200}
	s := service{db: db, insurer: &http.Client{Transport: transport}, counters: setting("COUNTERS", 1)}

	route("/admit", s.admit)
	route("/book", s.book)
	route("/cover", s.checkCover)
	route("/referral", func() error { return nil })
	http.HandleFunc("/hours", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "08:00 to 18:00") })
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil))
}
