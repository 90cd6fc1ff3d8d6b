package main

import (
	"database/sql"
	"math/rand/v2"
	"net/http"
)

type store struct{ db *sql.DB }

// report stands for a query that waits for storage.
func (s store) report(r *http.Request) error {
	_, err := s.db.Exec("SELECT pg_sleep($1)", float64(number(r.FormValue("ms")))/1000)
	return err
}

func (s store) history(*http.Request) error {
	_, err := column[int](s.db, "SELECT id FROM orders WHERE customer = $1", rand.IntN(20000))
	return err
}

func (s store) orders(*http.Request) error {
	products, err := column[int](s.db, "SELECT product FROM orders ORDER BY id DESC LIMIT 40")
	if err != nil {
		return err
	}
	for _, id := range products {
		if _, err := column[string](s.db, "SELECT name FROM products WHERE id = $1", id); err != nil {
			return err
		}
	}
	return nil
}

func (s store) ordersJoined(*http.Request) error {
	_, err := column[string](s.db,
		"SELECT name FROM orders JOIN products ON products.id = product ORDER BY orders.id DESC LIMIT 40")
	return err
}

func column[T any](db *sql.DB, query string, arguments ...any) ([]T, error) {
	rows, err := db.Query(query, arguments...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var values []T
	for rows.Next() {
		var value T
		if err := rows.Scan(&value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, rows.Err()
}
