// Shop is a small store on net/http and database/sql.
//
// In a query, ms is how long the slow part takes, and kb is CPU work: kilobytes to hash. POOL in the environment
// limits the connections to PostgreSQL.
package main

import (
	"crypto/md5"
	"database/sql"
	"fmt"
	"log"
	"net/http"
	"os"
	"strconv"

	_ "github.com/jackc/pgx/v5/stdlib"
)

// A step is a part of the work for a request.
type step func(*http.Request) error

var page = make([]byte, 1<<20)

// number is 0 for a setting that is left out.
func number(text string) int {
	value, _ := strconv.Atoi(text)
	return value
}

func route(path string, steps ...step) {
	http.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
		for _, step := range steps {
			if err := step(r); err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
				return
			}
		}
		fmt.Fprintf(w, "%x\n", md5.Sum(page[:number(r.FormValue("kb"))<<10]))
	})
}

func main() {
	db, err := sql.Open("pgx", "")
	if err != nil {
		log.Fatal(err)
	}
	db.SetMaxOpenConns(number(os.Getenv("POOL")))
	db.SetMaxIdleConns(100)
	store := store{db}

	route("/home")
	route("/quote", quote)
	route("/quote-locked", locked(quote))
	route("/audit", audit)
	route("/audit-locked", locked(audit))
	route("/report", store.report)
	route("/checkout", store.report, locked(audit))
	route("/history", store.history)
	route("/orders", store.orders)
	route("/orders-joined", store.ordersJoined)
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil))
}
