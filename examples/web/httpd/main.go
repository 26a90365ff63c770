// Command httpd is the workload of the example charm "web": a daemon that
// serves one file. It is its own client too, so the charm needs nothing but a shell.
package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"github.com/juju/errors"
)

const usage = "usage: httpd start ADDRESS FILE PIDFILE | httpd get URL"

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(args []string) error {
	switch {
	case len(args) == 4 && args[0] == "start":
		return start(args[1], args[2], args[3])
	case len(args) == 2 && args[0] == "serve":
		return serve(args[1])
	case len(args) == 2 && args[0] == "get":
		return get(args[1], os.Stdout)
	}
	return errors.New(usage)
}

// start listens before it detaches, so that success means the address is served.
func start(address, file, pidFile string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return errors.Annotate(err, "cannot serve")
	}
	defer listener.Close()
	socket, err := listener.(*net.TCPListener).File()
	if err != nil {
		return errors.Trace(err)
	}
	defer socket.Close()
	self, err := os.Executable()
	if err != nil {
		return errors.Trace(err)
	}
	daemon := exec.Command(self, "serve", file)
	daemon.ExtraFiles = []*os.File{socket}
	daemon.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := daemon.Start(); err != nil {
		return errors.Annotate(err, "cannot start the daemon")
	}
	return errors.Trace(os.WriteFile(pidFile, []byte(strconv.Itoa(daemon.Process.Pid)+"\n"), 0o644))
}

// serve answers on the socket that start passed down.
func serve(file string) error {
	listener, err := net.FileListener(os.NewFile(3, "listener"))
	if err != nil {
		return errors.Annotate(err, usage)
	}
	server := http.Server{
		ReadHeaderTimeout: 10 * time.Second,
		Handler:           http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, file) }),
	}
	return errors.Trace(server.Serve(listener))
}

func get(url string, out io.Writer) error {
	// The workload is on this machine, so no proxy applies.
	client := http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get(url)
	if err != nil {
		return errors.Trace(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.Errorf("cannot get %s: %s", url, response.Status)
	}
	_, err = io.Copy(out, response.Body)
	return errors.Trace(err)
}
