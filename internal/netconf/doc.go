// Package netconf holds the network settings that the commands and the service
// share: connections to NATS, listeners that are safe to serve private chats on,
// and the guard that keeps other machines and other sites' pages away from them.
package netconf
