package params

import "time"

// LoginRequest is the argument of Admin.Login.
type LoginRequest struct {
	AuthTag     string `json:"auth-tag"`
	Credentials string `json:"credentials"`
	// Nonce ties a machine agent to the instance that was started for it.
	Nonce         string `json:"nonce"`
	ClientVersion string `json:"client-version,omitempty"`
}

// LoginResult is the result of Admin.Login.
type LoginResult struct {
	// Servers has one list of addresses for each controller machine.
	Servers       [][]HostPort `json:"servers,omitempty"`
	ControllerTag string       `json:"controller-tag,omitempty"`
	// ModelTag is empty on a controller connection.
	ModelTag string `json:"model-tag,omitempty"`
	// UserInfo is nil for an agent.
	UserInfo      *AuthUserInfo    `json:"user-info,omitempty"`
	Facades       []FacadeVersions `json:"facades,omitempty"`
	ServerVersion string           `json:"server-version,omitempty"`
}

// HostPort is one address of a controller.
type HostPort struct {
	Address
	Port int `json:"port"`
}

// Address is an IP address or a host name.
type Address struct {
	Value string `json:"value"`
	// Type is "ipv4", "ipv6" or "hostname".
	Type string `json:"type"`
	// Scope is "public", "local-cloud" or "local-machine".
	Scope string `json:"scope"`
}

// AuthUserInfo describes the user who logged in.
type AuthUserInfo struct {
	Identity         string `json:"identity"`
	DisplayName      string `json:"display-name"`
	ControllerAccess string `json:"controller-access"`
	ModelAccess      string `json:"model-access"`
	// LastConnection is an earlier login. It may be up to an hour before the latest.
	LastConnection *time.Time `json:"last-connection,omitempty"`
}

// FacadeVersions lists the versions at which a facade is served.
type FacadeVersions struct {
	Name     string `json:"name"`
	Versions []int  `json:"versions"`
}

// NonceHeader carries a machine agent's nonce beside HTTP Basic credentials.
const NonceHeader = "X-Juju-Nonce"
