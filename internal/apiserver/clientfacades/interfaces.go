package clientfacades

import (
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/cloud"
)

// networkInterfaces groups the addresses that an agent found, which are those of devices that are up.
func networkInterfaces(addresses []cloud.Address) map[string]params.NetworkInterface {
	interfaces := map[string]params.NetworkInterface{}
	for _, address := range addresses {
		if name := address.Interface; name != "" {
			interfaces[name] = params.NetworkInterface{
				IPAddresses: append(interfaces[name].IPAddresses, address.Value), MACAddress: address.MAC, IsUp: true,
			}
		}
	}
	return interfaces
}
