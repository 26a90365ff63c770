package api

import (
	"context"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/names"
)

// The methods in this file need a controller connection.

var (
	userManagerFacade = clientFacade{"UserManager", 3}
	auditLogFacade    = clientFacade{"AuditLog", 1}
)

// AddUser adds a user. If they are given no password, it returns the key with which they register.
func (c *Conn) AddUser(ctx context.Context, user params.AddUser) ([]byte, error) {
	return c.callForKey(ctx, "AddUser", params.AddUsers{Users: []params.AddUser{user}})
}

// ResetPassword ends another user's password and connections, and returns the key with which they register again.
func (c *Conn) ResetPassword(ctx context.Context, user names.UserTag) ([]byte, error) {
	return c.callForKey(ctx, "ResetPassword", tagged(user))
}

func (c *Conn) callForKey(ctx context.Context, method string, args any) ([]byte, error) {
	reply, err := callFor[params.AddUserResults](ctx, c, userManagerFacade, method, args)
	results, err := expectResults(reply.Results, 1, err)
	if err != nil {
		return nil, err
	}
	return results[0].SecretKey, errorOrNil(results[0].Error)
}

// SetUserPassword changes a user's password, and ends their connections other than this one.
func (c *Conn) SetUserPassword(ctx context.Context, user names.UserTag, password string) error {
	args := params.EntityPasswords{Changes: []params.EntityPassword{{Tag: user.String(), Password: password}}}
	return callForErrors(ctx, c, userManagerFacade, "SetPassword", args)
}

// DisableUser shuts a user out, and keeps their access for EnableUser.
func (c *Conn) DisableUser(ctx context.Context, user names.UserTag) error {
	return callForErrors(ctx, c, userManagerFacade, "DisableUser", tagged(user))
}

// EnableUser lets a disabled user log in again.
func (c *Conn) EnableUser(ctx context.Context, user names.UserTag) error {
	return callForErrors(ctx, c, userManagerFacade, "EnableUser", tagged(user))
}

// RemoveUser deletes a user and their access.
func (c *Conn) RemoveUser(ctx context.Context, user names.UserTag) error {
	return callForErrors(ctx, c, userManagerFacade, "RemoveUser", tagged(user))
}

// Users describes the given users or, given none, all whom the caller may see. Disabled users are included.
func (c *Conn) Users(ctx context.Context, users ...names.UserTag) ([]params.UserInfo, error) {
	args := params.UserInfoRequest{Entities: tagged(users...).Entities, IncludeDisabled: true}
	reply, err := callFor[params.UserInfoResults](ctx, c, userManagerFacade, "UserInfo", args)
	var infos []params.UserInfo
	for _, result := range reply.Results {
		if result.Error != nil {
			return nil, result.Error
		} else if result.Result != nil {
			infos = append(infos, *result.Result)
		}
	}
	if len(users) > 0 {
		return expectResults(infos, len(users), err)
	}
	return infos, err
}

// ModelUsers lists who has been granted a model. Only its admins see more than themselves.
func (c *Conn) ModelUsers(ctx context.Context, model names.ModelTag) ([]params.ModelUserInfo, error) {
	reply, err := callFor[params.ModelUserInfoResults](ctx, c, userManagerFacade, "ModelUserInfo", tagged(model))
	var infos []params.ModelUserInfo
	for _, result := range reply.Results {
		if result.Error != nil {
			return nil, result.Error
		} else if result.Result != nil {
			infos = append(infos, *result.Result)
		}
	}
	return infos, err
}

// ChangeAccess grants or revokes access to a model or, if the change names none, to the controller.
func (c *Conn) ChangeAccess(ctx context.Context, change params.AccessChange) error {
	args := params.AccessChanges{Changes: []params.AccessChange{change}}
	if change.ModelTag == "" {
		return callForErrors(ctx, c, controllerFacade, "ModifyControllerAccess", args)
	}
	return callForErrors(ctx, c, modelManagerFacade, "ModifyModelAccess", args)
}

// AuditLog returns what the controller machines have recorded.
func (c *Conn) AuditLog(ctx context.Context, query params.AuditQuery) (params.AuditRecords, error) {
	return callFor[params.AuditRecords](ctx, c, auditLogFacade, "Read", query)
}
