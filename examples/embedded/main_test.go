package main

import "os"

func Example() {
	dir := must(os.MkdirTemp("", "embedded-"))
	defer os.RemoveAll(dir)
	must(0, os.Chdir(dir))
	main()
	main()
	// Output:
	// chat: Hello to you.
}
