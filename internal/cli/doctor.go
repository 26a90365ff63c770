package cli

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
	"github.com/grigri-dev/grigri/internal/cli/whyview"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/internal/doctor"
	"github.com/grigri-dev/grigri/internal/pki"
	"github.com/grigri-dev/grigri/internal/vitals"
)

func doctorCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the health of a controller and its machines",
		Long: `Check the health of a controller and its machines.

It checks quorum, disk space, certificates, clocks, versions and workers, in
every model, and gives the cause of each finding and a way out. It works without
quorum, changes nothing, and is for a superuser.

It exits 1 on trouble, and 0 if there are only warnings.`,
		Example: `  grigri doctor
  grigri doctor -c prod --format json`,
		Args: positional(),
	}
	out := inv.addOutput(cmd, "text", formatJSON, formatYAML)
	name := controllerFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		controller, err := inv.controller(cmd.Context(), *name)
		if err != nil {
			return err
		}
		if err := controller.CheckGrigri("examine"); err != nil {
			return err
		}
		report, err := inv.examine(cmd.Context(), controller)
		if err != nil {
			return errors.Annotatef(err, "cannot examine controller %s", controller.Name)
		}
		if err := out.write(report, func() string { return reportText(report) }); err != nil || report.Status != doctor.Trouble {
			return err
		}
		return exitStatus(exitFailure)
	}
	return cmd
}

// opinion is what came of asking one address.
type opinion struct {
	facts doctor.Facts
	// skew is how far this client's clock is ahead of that controller's.
	skew time.Duration
	err  error
}

// examine asks every address, since the first to answer may be the one that is cut off.
func (inv *invocation) examine(ctx context.Context, controller clientstore.Controller) (doctor.Report, error) {
	info, err := apiInfo(controller)
	if err != nil {
		return doctor.Report{}, err
	}
	inv.doing("Asking the machines of controller %s how they are", controller.Name)
	asking, enough := context.WithCancel(ctx)
	defer enough()
	opinions := make([]opinion, len(info.Addrs))
	var askers sync.WaitGroup
	for i, address := range info.Addrs {
		askers.Go(func() {
			o, before := &opinions[i], inv.Clock.Now()
			o.err = inv.askRoute(asking, info, http.MethodGet, address, doctor.Route, &o.facts)
			o.skew = -vitals.Skew(before, o.facts.Time, inv.Clock.Now())
			if o.err == nil && o.facts.HasQuorum() {
				enough()
			}
		})
	}
	askers.Wait()
	if ctx.Err() != nil {
		return doctor.Report{}, ctx.Err()
	}

	client := doctor.Client{Controller: controller.Name, Version: version.Current(), Restart: restartRemedies(controller)}
	for i, remedy := range client.Restart {
		if strings.HasPrefix(remedy.Command, "grigri ") {
			client.Restart[i].Command += " -c " + controller.Name
		}
	}
	var best *opinion
	for i, o := range opinions {
		if o.err == nil && (best == nil || o.facts.HasQuorum()) {
			best = &opinions[i]
		}
	}
	if best != nil {
		client.Skew = best.skew
		return doctor.Examine(best.facts, client), nil
	}
	var failures []string
	for i, o := range opinions {
		if params.ErrCode(o.err) == params.CodeUnauthorized {
			return doctor.Report{}, errors.Errorf("%v\nIt takes a superuser, and you are logged in as %s. For one model, use \"grigri why\".", o.err, controller.Account.User)
		} else if errors.Is(o.err, errors.NotImplemented) {
			return doctor.Report{}, errors.New("its release is too old\nUpgrade it with \"grigri upgrade-controller\".")
		} else if errors.Is(o.err, pki.ErrClock) {
			return doctor.Distrusted(client, o.err.Error()), nil
		}
		failures = append(failures, fmt.Sprintf("%s: %v", info.Addrs[i], o.err))
	}
	return doctor.Unreachable(client, strings.Join(failures, "; ")), nil
}

// reportText has a line for each check, and then a paragraph for each finding.
func reportText(report doctor.Report) string {
	table := terminal.Table{Header: []string{"Check", "Status", "Notes"}}
	var findings strings.Builder
	line := func(format string, args ...any) {
		findings.WriteString(terminal.Line(fmt.Sprintf(format, args...)) + "\n")
	}
	for _, check := range report.Checks {
		table.Add(check.Name, string(check.Status), check.Summary)
		for _, finding := range check.Findings {
			line("")
			line("%s: %s", finding.Status, finding.Cause)
			for _, remedy := range finding.Remedies {
				for _, text := range whyview.Remedy(remedy) {
					line("%s", text)
				}
			}
		}
		if check.Omitted > 0 {
			line("")
			line("... and %d more under %s.", check.Omitted, check.Name)
		}
	}
	return table.String() + findings.String()
}
