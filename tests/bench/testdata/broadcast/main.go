// Command broadcast is a bare TLS websocket server, the baseline of the fleet's rows.
//
// It takes its certificate and key as arguments, and prints its address. It sends
// each line of its input to every client, and prints a line when all have replied.
package main

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"log"
	"net/http"
	"os"
	"sync"

	"github.com/coder/websocket"
)

func main() {
	certificate, err := tls.X509KeyPair([]byte(os.Args[1]), []byte(os.Args[2]))
	check(err)
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{certificate}})
	check(err)

	var mu sync.Mutex
	var outboxes []chan []byte
	var unanswered sync.WaitGroup
	go func() {
		check(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			outbox := make(chan []byte, 1)
			mu.Lock()
			outboxes = append(outboxes, outbox)
			mu.Unlock()
			ws, err := websocket.Accept(w, r, nil)
			check(err)
			for message := range outbox {
				check(ws.Write(context.Background(), websocket.MessageText, message))
				_, _, err := ws.Read(context.Background())
				check(err)
				unanswered.Done()
			}
		})))
	}()

	fmt.Println(listener.Addr())
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		mu.Lock()
		unanswered.Add(len(outboxes))
		for _, outbox := range outboxes {
			outbox <- lines.Bytes()
		}
		mu.Unlock()
		unanswered.Wait()
		fmt.Println("answered")
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
