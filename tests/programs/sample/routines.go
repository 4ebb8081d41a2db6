// Works in one function, and then is blocked in a system call of another.
package main

import (
	"syscall"
	"time"
)

var state uint64

//go:noinline
func leaf() {
	for step := 0; step < 100000; step++ {
		state = state*6364136223846793005 + 1
	}
}

//go:noinline
func compute() {
	for start := time.Now(); time.Since(start) < 300*time.Millisecond; {
		leaf()
	}
}

//go:noinline
func rest() {
	left := syscall.NsecToTimespec(int64(500 * time.Millisecond))
	for syscall.Nanosleep(&left, &left) != nil {
	}
}

func main() {
	compute()
	rest()
}
