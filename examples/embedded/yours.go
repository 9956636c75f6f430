package main

import (
	"context"
	"fmt"
	"log"

	"github.com/turnkeeper/turnkeeper/client"
)

// agent stands in for your model loop.
func agent(_ context.Context, run *client.Run) error {
	run.Responded(client.Response{Text: "Hello to you."})
	return nil
}

// post stands in for your chat.
func post(_ context.Context, _ client.Place, text string) (receipt string, err error) {
	_, err = fmt.Println("chat:", text)
	return "", err
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}
