// The lab's routes in Gin, to stand beside the PHP server.
package main

import (
	"database/sql"
	"log"
	"math/rand"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"
	_ "github.com/go-sql-driver/mysql"
)

type user struct {
	ID    int    `json:"id"`
	Name  string `json:"name"`
	Email string `json:"email"`
}

// anyUser answers as the PHP server's /pdo does: with one statement, prepared once.
func anyUser() gin.HandlerFunc {
	db, err := sql.Open("mysql", "lab@tcp(127.0.0.1)/lab")
	if err != nil {
		log.Fatal(err)
	}
	// The default keeps two idle connections, and would measure connecting.
	db.SetMaxOpenConns(8)
	db.SetMaxIdleConns(8)
	byID, err := db.Prepare("SELECT * FROM users WHERE id = ?")
	if err != nil {
		log.Fatal(err)
	}
	return func(c *gin.Context) {
		var u user
		if err := byID.QueryRow(1+rand.Intn(100_000)).Scan(&u.ID, &u.Name, &u.Email); err != nil {
			c.String(http.StatusInternalServerError, "%v", err)
			return
		}
		c.JSON(http.StatusOK, u)
	}
}

func main() {
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	router.GET("/hello", func(c *gin.Context) { c.String(http.StatusOK, "hello world") })
	router.GET("/wait", func(c *gin.Context) {
		time.Sleep(2 * time.Millisecond)
		c.String(http.StatusOK, "waited")
	})
	router.GET("/pdo", anyUser())
	log.Fatal(router.Run("127.0.0.1:8787"))
}
