// Package server runs Turnkeeper inside a Go program, so that a bot and its
// service are one binary. It is the same service as `turnkeeper serve`, on the
// same data folder.
//
// [Start] opens no port unless its [Config] names one. [Server.Connect] gives a
// connection within the process, for the client package.
//
// An answer means that its events are on disk, so killing the program loses
// nothing that was acknowledged. While the program is down no timer fires; at
// its next start, open turns go on. Only one service can use a folder at a time.
package server
