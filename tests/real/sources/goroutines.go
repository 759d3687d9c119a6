// Goroutines that grow their stacks, make garbage, fault, and spin until a signal preempts them.
package main

import (
	"fmt"
	"runtime"
)

func depth(n int) int {
	if n == 0 {
		return 0
	}
	return depth(n-1) + len(fmt.Sprint(n))
}

func work(n int, results chan<- int) {
	sum := depth(n * 50)
	defer func() {
		recover()
		results <- sum
	}()
	var missing *int
	sum += *missing
}

func main() {
	go func() {
		for {
		}
	}()
	results := make(chan int)
	for n := 0; n < 100; n++ {
		go work(n, results)
	}
	total := 0
	for n := 0; n < 100; n++ {
		total += <-results
		if n%20 == 0 {
			runtime.GC()
		}
	}
	fmt.Println(total)
}
