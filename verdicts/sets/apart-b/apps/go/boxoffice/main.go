// Boxoffice is the shop's sales API. Environment variables choose its faults.
package main

import (
	"crypto/pbkdf2"
	"crypto/sha512"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"sync"
	"time"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
)

type shop struct {
	db      *sql.DB
	partner *http.Client
	halls   []sync.Mutex
}

func setting(name string, fallback int) int {
	if value, err := strconv.Atoi(os.Getenv(name)); err == nil {
		return value
	}
	return fallback
}

func partnerClient() *http.Client {
	transport := &http.Transport{MaxIdleConnsPerHost: 256, DisableKeepAlives: os.Getenv("KEEP_ALIVE") == "off"}
	if pem, err := os.ReadFile(os.Getenv("PARTNER_CA")); err == nil {
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem)
	}
	return &http.Client{Transport: transport, Timeout: 10 * time.Second}
}

func (s *shop) callPartner() error {
	response, err := s.partner.Get(os.Getenv("PARTNER_URL"))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

func hash() error {
	_, err := pbkdf2.Key(sha512.New, "open sesame", []byte("boxoffice"), setting("HASH_ROUNDS", 1), 32)
	return err
}

func (s *shop) readEvent() error {
	var name string
	return s.db.QueryRow("SELECT name FROM events WHERE id = 7").Scan(&name)
}

// hold keeps a hall's seats locked until the venue has confirmed them.
func (s *shop) hold() error {
	if err := s.readEvent(); err != nil {
		return err
	}
	hall := &s.halls[rand.IntN(len(s.halls))]
	hall.Lock()
	defer hall.Unlock()
	if err := s.readEvent(); err != nil {
		return err
	}
	return s.callPartner()
}

// buy charges the card in the middle of its transaction.
func (s *shop) buy() error {
	tx, err := s.db.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback()
	event := 1 + rand.IntN(setting("EVENTS_ON_SALE", 2000))
	if _, err := tx.Exec(fmt.Sprintf("UPDATE events SET sold = sold + 1 WHERE id = %d", event)); err != nil {
		return err
	}
	if err := s.callPartner(); err != nil {
		return err
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	return hash()
}

func route(path string, action func() error) {
	http.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
		if err := action(); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		fmt.Fprintln(w, `{"status":"ok"}`)
	})
}

func main() {
	s := &shop{partner: partnerClient(), halls: make([]sync.Mutex, setting("HALL_LOCKS", 1))}
	if driver := os.Getenv("DB_DRIVER"); driver != "" {
		var err error
		if s.db, err = sql.Open(driver, os.Getenv("DB_URL")); err != nil {
			log.Fatal(err)
		}
		s.db.SetMaxOpenConns(setting("DB_POOL", 60))
		s.db.SetMaxIdleConns(setting("DB_POOL", 60))
	}
	route("/hold", s.hold)
	route("/buy", s.buy)
	route("/event", s.readEvent)
	route("/quote", s.callPartner)
	route("/login", hash)
	log.Fatal(http.ListenAndServe(fmt.Sprintf("127.0.0.1:%d", setting("PORT", 8080)), nil))
}
