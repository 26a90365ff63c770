package cli

import (
	"context"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/internal/pki"
)

const clockHint = `Compare "date -u" here and on the controller, and set the one that is wrong.`

// learnAuthority replaces a copy of the CA's certificate that nears its end with
// the controller's own. This client would do without, but others read the same file.
func (inv *invocation) learnAuthority(ctx context.Context, controller clientstore.Controller, conn *api.Conn) {
	own, err := pki.Parse(controller.CACert)
	if err != nil || !controller.IsGrigri || !pki.Dated(own) || !pki.Due(own, inv.Clock.Now()) || conn.ModelTag().Id() != "" {
		return
	}
	reply, err := ask[struct {
		Config struct {
			CACert string `json:"ca-cert"`
		}
	}](ctx, conn, controllerAPI, "ControllerConfig", nil)
	if err != nil {
		inv.debugf("cannot read the controller's CA certificate: %v", err)
		return
	}
	if renewed, err := pki.Parse(reply.Config.CACert); err != nil || pki.Dated(renewed) || renewed.CheckSignatureFrom(own) != nil {
		return
	}
	if err := inv.updateFiles(ctx, func(files *clientstore.Files) error {
		files.SetCACert(controller.UUID, reply.Config.CACert)
		return nil
	}); err != nil {
		inv.debugf("cannot save the controller's CA certificate: %v", err)
	}
}
