package params

import (
	"encoding/json"
	"time"
)

// AddUsers is the argument of UserManager.AddUser.
type AddUsers struct {
	Users []AddUser `json:"users"`
}

// AddUser describes a new user.
type AddUser struct {
	Username    string `json:"username"`
	DisplayName string `json:"display-name"`
	// Password is empty for a user who is to register.
	Password string `json:"password,omitempty"`
}

// AddUserResults is the result of UserManager.AddUser and ResetPassword.
type AddUserResults struct {
	Results []AddUserResult `json:"results"`
}

// AddUserResult is the outcome for one user.
type AddUserResult struct {
	Tag string `json:"tag,omitempty"`
	// SecretKey lets a user who has no password register.
	SecretKey []byte `json:"secret-key,omitempty"`
	Error     *Error `json:"error,omitempty"`
}

// EntityPasswords is the argument of UserManager.SetPassword.
type EntityPasswords struct {
	Changes []EntityPassword `json:"changes"`
}

// EntityPassword is a user's new password.
type EntityPassword struct {
	Tag      string `json:"tag"`
	Password string `json:"password"`
}

// UserInfoRequest is the argument of UserManager.UserInfo.
type UserInfoRequest struct {
	// Entities is empty to list every user whom the caller may see.
	Entities        []Entity `json:"entities"`
	IncludeDisabled bool     `json:"include-disabled"`
}

// UserInfoResults is the result of UserManager.UserInfo.
type UserInfoResults struct {
	Results []UserInfoResult `json:"results"`
}

// UserInfoResult has one of its fields set.
type UserInfoResult struct {
	Result *UserInfo `json:"result,omitempty"`
	Error  *Error    `json:"error,omitempty"`
}

// UserInfo describes a user.
type UserInfo struct {
	Username    string `json:"username"`
	DisplayName string `json:"display-name"`
	// Access is to the controller: "login", "superuser" or "".
	Access      string    `json:"access"`
	CreatedBy   string    `json:"created-by"`
	DateCreated time.Time `json:"date-created"`
	// LastConnection may be up to an hour behind.
	LastConnection *time.Time `json:"last-connection,omitempty"`
	Disabled       bool       `json:"disabled"`
}

// ModelUserInfoResults is the result of UserManager.ModelUserInfo, with an item for each user of each model.
type ModelUserInfoResults struct {
	Results []ModelUserInfoResult `json:"results"`
}

// ModelUserInfoResult has one of its fields set.
type ModelUserInfoResult struct {
	Result *ModelUserInfo `json:"result,omitempty"`
	Error  *Error         `json:"error,omitempty"`
}

// The actions of an AccessChange.
const (
	GrantAccess  = "grant"
	RevokeAccess = "revoke"
)

// AccessChanges is the argument of ModelManager.ModifyModelAccess and Controller.ModifyControllerAccess.
type AccessChanges struct {
	Changes []AccessChange `json:"changes"`
}

// AccessChange grants a level of access, or revokes it with all those above.
type AccessChange struct {
	UserTag string `json:"user-tag"`
	Action  string `json:"action"`
	Access  string `json:"access"`
	// ModelTag is empty for access to the controller.
	ModelTag string `json:"model-tag,omitempty"`
}

// UserAccessResults is the result of Controller.GetControllerAccess.
type UserAccessResults struct {
	Results []UserAccessResult `json:"results"`
}

// UserAccessResult has one of its fields set.
type UserAccessResult struct {
	Result *UserAccess `json:"result,omitempty"`
	Error  *Error      `json:"error,omitempty"`
}

// UserAccess is a user's access to the controller.
type UserAccess struct {
	UserTag string `json:"user-tag"`
	Access  string `json:"access"`
}

// AuditQuery is the argument of AuditLog.Read. A field left empty selects everything.
type AuditQuery struct {
	User      string    `json:"user,omitempty"`
	ModelUUID string    `json:"model-uuid,omitempty"`
	Since     time.Time `json:"since,omitzero"`
	// Limit is how many of the newest records to return. It is at most MaxAuditRecords.
	Limit int `json:"limit,omitempty"`
}

// MaxAuditRecords is the most records that AuditLog.Read returns.
const MaxAuditRecords = 10_000

// AuditRecords is the result of AuditLog.Read: what the controller machines recorded, oldest first.
type AuditRecords struct {
	Records []AuditRecord `json:"records"`
	// Missing says, for each machine whose records could not be had, why not.
	Missing []string `json:"missing,omitempty"`
}

// AuditRecord is one request by a user.
type AuditRecord struct {
	ID   string    `json:"id"`
	Time time.Time `json:"time,omitzero"`
	// Controller is the id of the machine that served the request.
	Controller string `json:"controller,omitempty"`
	User       string `json:"user,omitempty"`
	// Source is the address that the request came from.
	Source    string `json:"source,omitempty"`
	ModelUUID string `json:"model-uuid,omitempty"`
	// Call is such as "Application.Deploy" or "POST /register".
	Call string `json:"call,omitempty"`
	// Args has the names among the arguments, and "*" for each other value.
	Args json.RawMessage `json:"args,omitempty"`
	// Outcome is "ok", "failed", or the code of the first error. It is empty
	// while the call runs, and stays so if the controller dies meanwhile.
	Outcome string `json:"outcome,omitempty"`
}
