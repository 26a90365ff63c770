// Etcd starts a bare embedded member in the directory that it is given, prints a
// line when that is ready, and exits. Its timeouts are etcd's, as a controller's are.
package main

import (
	"fmt"
	"log"
	"net/url"
	"os"

	"go.etcd.io/etcd/server/v3/embed"
)

func main() {
	config := embed.NewConfig()
	config.Dir, config.LogLevel = os.Args[1], "fatal"
	config.ListenPeerUrls = []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
	config.AdvertisePeerUrls = config.ListenPeerUrls
	config.ListenClientUrls, config.AdvertiseClientUrls = nil, nil
	config.InitialCluster = config.InitialClusterFromName(config.Name)
	member, err := embed.StartEtcd(config)
	if err != nil {
		log.Fatal(err)
	}
	<-member.Server.ReadyNotify()
	fmt.Println("ready")
}
