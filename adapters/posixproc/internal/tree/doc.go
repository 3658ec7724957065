// Package tree finds and ends the processes of a server. The host, its guardian
// and the sweep after a crash all run this one piece of code.
//
// The guardian must start before the program's other packages are initialised,
// so on Linux this package, and each that it imports, needs nothing that Go
// initialises after package os. That rules out os, fmt, strings and bytes.
package tree
