package cli

import (
	"cmp"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/cli/internal/view"
	"github.com/berth/berth/hosts/internal/notify"
)

func notifyCommand() *cli.Command {
	return &cli.Command{
		Name: "notify", Usage: "post what needs attention to a chat, once for as long as it lasts",
		Description: `Makes one pass, as from cron. A server does the same by itself with --notify.
A webhook's URL is a secret, so prefer BERTH_NOTIFY to the flag. Exits 3 if a notice could not be sent.

BERTH_NOTIFY=https://chat.example.org/hooks/… berth notify
berth notify --dry-run`,
		Flags: []cli.Flag{
			option.String("to", "the webhook's `URL` [$BERTH_NOTIFY]"),
			option.Bool("dry-run", "send nothing, and list every cause that lasts, sent or not"),
		},
		Action: action(sendNotices),
	}
}

// webhook is the one that a flag or BERTH_NOTIFY names, or nil.
func (in *invocation) webhook(flag string) *notify.Webhook {
	address := cmp.Or(in.String(flag), os.Getenv("BERTH_NOTIFY"))
	if address == "" {
		return nil
	}
	hook, err := notify.NewWebhook(address)
	if err != nil {
		in.Complain("%s", err)
	}
	return hook
}

func sendNotices(in *invocation) error {
	sender := notify.Sender{To: in.webhook("to")}
	if err := in.connect(); err != nil {
		return err
	}
	sender.Service, sender.Caller = in.service, in.caller
	if in.Bool("dry-run") {
		causes, err := sender.Causes(in.Context.Context)
		if err != nil {
			return err
		}
		return show(in, printWarnings(in, causes), func(s *view.Screen, c placement.Causes) {
			view.Notices(s, c.Notices, "to tell")
		})
	}
	if sender.To == nil {
		return option.Misuse("give the webhook's URL in BERTH_NOTIFY, or with --to")
	}
	pass, err := sender.Pass(in.Context.Context)
	out := printWarnings(in, pass)
	if err != nil {
		return err
	}
	return show(in, out, func(s *view.Screen, o notify.Outcome) { view.Notices(s, o.Sent, "new to tell") })
}
