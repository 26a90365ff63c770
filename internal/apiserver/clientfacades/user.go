package clientfacades

import (
	"cmp"
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

func registerUsers(r *facade.Registry) {
	f := r.Facade("UserManager", facade.OnController, 3)
	facade.Method(f, "AddUser", facade.Superuser, addUsers)
	facade.Method(f, "RemoveUser", facade.Superuser, changeUsers((*state.State).RemoveUser))
	facade.Method(f, "DisableUser", facade.Superuser, changeUsers((*state.State).DisableUser))
	facade.Method(f, "EnableUser", facade.Superuser, changeUsers((*state.State).EnableUser))
	facade.Method(f, "ResetPassword", facade.Superuser, resetPasswords)
	facade.Method(f, "SetPassword", facade.User, setPasswords)
	facade.Method(f, "UserInfo", facade.User, userInfos)
	facade.Method(f, "ModelUserInfo", facade.User, modelUserInfos)

	registerAuditLog(r)
}

// toTheEnd is for a change that may take away the caller's own access. That
// ends their calls, but they are still to hear that this one was done.
func toTheEnd(ctx context.Context) context.Context { return context.WithoutCancel(ctx) }

// selfOrAny returns the user that a tag names. Only a superuser may name somebody else.
func selfOrAny(c *facade.Context, text string) (string, error) {
	tag, err := parseTag(names.ParseUserTag, text)
	if err == nil && tag != c.Caller.Tag && !c.Caller.Is(facade.Superuser) {
		return "", facade.ErrPermission
	}
	return tag.Id(), err
}

func addUsers(ctx context.Context, c *facade.Context, args params.AddUsers) (params.AddUserResults, error) {
	return params.AddUserResults{Results: each(args.Users, func(arg params.AddUser) params.AddUserResult {
		user := state.UserArgs{Name: arg.Username, DisplayName: arg.DisplayName, CreatedBy: c.Caller.Tag.Id()}
		var key []byte
		var err error
		if arg.Password != "" {
			user.PasswordHash, err = c.HashPassword(ctx, c.Caller.Tag, arg.Password)
		}
		if err == nil {
			key, err = c.State.AddUser(ctx, user)
		}
		return keyResult(arg.Username, key, err)
	})}, nil
}

func keyResult(name string, key []byte, err error) params.AddUserResult {
	if err != nil {
		return params.AddUserResult{Error: facade.WireError(err)}
	}
	return params.AddUserResult{Tag: names.NewUserTag(name).String(), SecretKey: key}
}

func changeUsers(change func(*state.State, context.Context, string) error) func(context.Context, *facade.Context, params.Entities) (params.ErrorResults, error) {
	return func(ctx context.Context, c *facade.Context, args params.Entities) (params.ErrorResults, error) {
		return errorResults(args.Entities, func(entity params.Entity) error {
			name, err := selfOrAny(c, entity.Tag)
			if err != nil {
				return err
			}
			return change(c.State, toTheEnd(ctx), name)
		}), nil
	}
}

func resetPasswords(ctx context.Context, c *facade.Context, args params.Entities) (params.AddUserResults, error) {
	return params.AddUserResults{Results: each(args.Entities, func(entity params.Entity) params.AddUserResult {
		var key []byte
		name, err := selfOrAny(c, entity.Tag)
		switch {
		case err != nil:
		case name == c.Caller.Tag.Id():
			err = refuse(errors.Forbidden, "cannot reset your own password\nChoose a new one with \"grigri change-user-password\".")
		default:
			key, err = c.State.ResetUserPassword(ctx, name)
		}
		return keyResult(name, key, err)
	})}, nil
}

func setPasswords(ctx context.Context, c *facade.Context, args params.EntityPasswords) (params.ErrorResults, error) {
	return errorResults(args.Changes, func(change params.EntityPassword) error {
		name, err := selfOrAny(c, change.Tag)
		if err != nil {
			return err
		}
		hash, err := c.HashPassword(ctx, c.Caller.Tag, change.Password)
		if err != nil {
			return errors.Annotatef(err, "cannot set the password of user %q", name)
		}
		return c.State.SetUserPassword(ctx, name, hash, c.Caller.Login.ID)
	}), nil
}

// visibleUser refuses alike a user who does not exist and one whom the caller may not see.
func visibleUser(v state.View, c *facade.Context, tag string) (state.User, error) {
	name, err := selfOrAny(c, tag)
	if err != nil {
		return state.User{}, err
	}
	user, err := v.User(name)
	if err != nil {
		return state.User{}, facade.ErrPermission
	}
	return user, nil
}

func userInfos(ctx context.Context, c *facade.Context, args params.UserInfoRequest) (params.UserInfoResults, error) {
	return state.Read(ctx, c.State, func(v state.View) (params.UserInfoResults, error) {
		results := each(args.Entities, func(entity params.Entity) params.UserInfoResult {
			user, err := visibleUser(v, c, entity.Tag)
			if err != nil {
				return params.UserInfoResult{Error: facade.WireError(err)}
			}
			return userInfo(v, user)
		})
		if len(args.Entities) == 0 {
			for _, user := range v.Users() {
				if (args.IncludeDisabled || !user.Disabled) && (c.Caller.Is(facade.Superuser) || user.Name == c.Caller.Tag.Id()) {
					results = append(results, userInfo(v, user))
				}
			}
		}
		return params.UserInfoResults{Results: results}, nil
	})
}

func userInfo(v state.View, user state.User) params.UserInfoResult {
	return params.UserInfoResult{Result: &params.UserInfo{
		Username: user.Name, DisplayName: user.DisplayName, Access: string(user.Access), Disabled: user.Disabled,
		CreatedBy: cmp.Or(user.CreatedBy, user.Name), DateCreated: user.Created, LastConnection: optionalTime(v.LastLogin(user.Name)),
	}}
}

func modelUserInfos(ctx context.Context, c *facade.Context, args params.Entities) (params.ModelUserInfoResults, error) {
	return state.Read(ctx, c.State, func(v state.View) (params.ModelUserInfoResults, error) {
		results := []params.ModelUserInfoResult{}
		for _, entity := range args.Entities {
			model, err := openModel(v, c, entity.Tag, state.ReadAccess)
			if err != nil {
				results = append(results, params.ModelUserInfoResult{Error: facade.WireError(err)})
				continue
			}
			info, err := modelInfo(model, c)
			if err != nil {
				return params.ModelUserInfoResults{}, err
			}
			for _, user := range info.Users {
				results = append(results, params.ModelUserInfoResult{Result: &user})
			}
		}
		return params.ModelUserInfoResults{Results: results}, nil
	})
}
