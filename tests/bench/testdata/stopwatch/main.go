// Stopwatch runs each of its arguments as a command, in turns, and prints the
// median time of each in nanoseconds.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

const rounds = 501

func main() {
	commands := os.Args[1:]
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	check(err)
	defer null.Close()
	attributes := &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{null.Fd(), null.Fd(), os.Stderr.Fd()}}
	times := make([][]time.Duration, len(commands))
	for range rounds {
		for i, command := range commands {
			args := strings.Fields(command)
			program, err := exec.LookPath(args[0])
			check(err)
			began := time.Now()
			pid, err := syscall.ForkExec(program, args, attributes)
			check(err)
			var status syscall.WaitStatus
			_, err = syscall.Wait4(pid, &status, 0, nil)
			check(err)
			times[i] = append(times[i], time.Since(began))
			if status != 0 {
				log.Fatalf("%s failed", command)
			}
		}
	}
	for _, taken := range times {
		slices.Sort(taken)
		fmt.Println(taken[rounds/2].Nanoseconds())
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
