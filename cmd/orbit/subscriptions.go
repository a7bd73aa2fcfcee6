package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/cli"
)

func subscriptionsCommand() *cobra.Command {
	return commandGroup("subscriptions", "Manage who gets a queue's events", listSubscriptionsCommand,
		setSubscriptionCommand(), replayCommand(), rotateSecretCommand(), deleteSubscriptionCommand(),
		subscriptionCommand("show", "Show a subscription's settings and backlog", (*orbit.Subscription).Info),
		subscriptionCommand("pause", "Stop new deliveries; events are kept", (*orbit.Subscription).Pause),
		subscriptionCommand("resume", "Deliver a paused subscription's events again", (*orbit.Subscription).Resume),
		deadCommand(),
		deliveryCommand("delivery", "Show the state of deliveries", (*orbit.Client).Delivery),
		deliveryCommand("redeliver", "Give dead deliveries new attempts", (*orbit.Client).Redeliver),
		deliveryCommand("skip", "Give dead deliveries up, so that their keys' next events pass", (*orbit.Client).Skip))
}

func listSubscriptionsCommand() *cobra.Command {
	command := &cobra.Command{Use: "list [QUEUE]", Short: "List subscriptions, with their backlogs", Args: cobra.MaximumNArgs(1)}
	return connected(command, func(ctx context.Context, r *remote, args []string) error {
		all, err := inQueues(ctx, r, args, func(queue *orbit.Queue) ([]orbit.SubscriptionInfo, error) {
			list, err := queue.Subscriptions(ctx)
			if err != nil {
				return nil, err
			}
			return list.Subscriptions, nil
		})
		if err != nil {
			return err
		}
		const heading = "QUEUE NAME PENDING LEASED DEAD ACKED OLDEST PAUSED WEBHOOK"
		return printList(r.json, orbit.SubscriptionList{Subscriptions: all}, all, heading, subscriptionRow)
	})
}

func subscriptionRow(info *orbit.SubscriptionInfo) []string {
	pending, oldest, webhook := numberCell(info.Pending), "", ""
	if info.Counting {
		pending += "+"
	}
	if !info.OldestAt.IsZero() {
		oldest = orbit.Duration(time.Duration(info.OldestAge).Round(time.Second)).String()
	}
	if info.Webhook != nil {
		webhook = info.Webhook.URL
	}
	return []string{
		info.Queue, info.Name, pending, numberCell(info.Leased), numberCell(info.Dead), numberCell(info.Acked),
		oldest, strconv.FormatBool(info.Paused), webhook,
	}
}

// subscriptionCommand makes one call on a subscription, and prints it.
func subscriptionCommand(name, short string, call func(*orbit.Subscription, context.Context) (*orbit.SubscriptionInfo, error)) *cobra.Command {
	command := &cobra.Command{Use: name + " QUEUE NAME", Short: short, Args: cobra.ExactArgs(2)}
	return connected(command, func(ctx context.Context, r *remote, args []string) error {
		info, err := call(r.Queue(args[0]).Subscription(args[1]), ctx)
		return cli.Reply(r.json, info, err)
	})
}

func setSubscriptionCommand() *cobra.Command {
	var (
		update  orbit.SubscriptionUpdate
		webhook orbit.Webhook
	)
	command := &cobra.Command{
		Use: "set QUEUE NAME", Aliases: []string{"create"}, Short: "Make a subscription, or change the settings given", Args: cobra.ExactArgs(2),
		Example: `  orbit subscriptions set billing ledger --state succeeded --type charge --type refund
  orbit subscriptions set billing shop --webhook https://shop.example.com/orbit`,
	}
	flags := command.Flags()
	flags.StringVar(&update.From, "from", "", "`where` a new subscription starts: start (default) or now")
	cli.Optional(flags, &update.States, "state", "only tasks that entered these `states`, separated by commas; '' for all", parseStates)
	flags.Func("type", "only tasks of this `type`; may be repeated; '' for all", func(text string) error {
		update.Types = cmp.Or(update.Types, &[]string{})
		*update.Types = slices.DeleteFunc(append(*update.Types, text), func(name string) bool { return name == "" })
		return nil
	})
	cli.Optional(flags, &update.Ordered, "ordered", "`true|false`: one event at a time for each serial key (at first true)", cli.ParseBool)
	cli.Optional(flags, &update.Lease, "lease", "the `duration` for which a silent consumer keeps an event (at first 30s)", cli.ParseDuration)
	cli.Optional(flags, &update.MaxAttempts, "max-attempts", "the `number` of attempts after which a delivery is dead (at first 20)", cli.ParseInt)
	cli.Optional(flags, &update.Paused, "paused", "`true|false`: whether deliveries are held", cli.ParseBool)
	cli.Optional(flags, &update.Owner, "owner", "the `credential` that answers for it; needs the admin token", cli.ParseText)
	flags.StringVar(&webhook.URL, "webhook", "", "push events to this `URL`, and print the secret that signs them; '' turns that off")
	cli.Value(flags, &webhook.Timeout, "webhook-timeout", "with --webhook: the longest `duration` of a call (default 15s)", cli.ParseDuration)
	flags.StringVar(&webhook.Secret, "webhook-secret", "", "with --webhook: a `secret` of your own, like whsec_...")
	cli.Settings(flags, "ORBIT_", "webhook-secret")
	return connected(command, func(ctx context.Context, r *remote, args []string) error {
		// A secret that is only in the environment is for the calls that do set a webhook.
		ownSecret := webhook.Secret != "" && webhook.Secret != os.Getenv("ORBIT_WEBHOOK_SECRET")
		if flags.Changed("webhook") {
			update.Webhook = &webhook
		} else if ownSecret || webhook.Timeout != 0 {
			return orbit.CodeInvalid.Errorf("--webhook-timeout and --webhook-secret go with --webhook; give its URL too")
		}
		info, err := r.Queue(args[0]).Subscription(args[1]).Configure(ctx, update)
		return cli.Reply(r.json, info, err)
	})
}

func replayCommand() *cobra.Command {
	var from time.Time
	command := subscriptionCommand("replay", "Deliver events again from a time", func(s *orbit.Subscription, ctx context.Context) (*orbit.SubscriptionInfo, error) {
		return s.Replay(ctx, from)
	})
	cli.Value(command.Flags(), &from, "from", "start, a `time`, or how long ago, like 2h (required)", func(text string) (time.Time, error) {
		if text == orbit.FromStart {
			return time.Time{}, nil
		}
		return cli.ParsePast(text)
	})
	_ = command.MarkFlagRequired("from")
	return command
}

func rotateSecretCommand() *cobra.Command {
	var overlap time.Duration
	command := subscriptionCommand("rotate-secret", "Give a webhook a new secret", func(s *orbit.Subscription, ctx context.Context) (*orbit.SubscriptionInfo, error) {
		return s.RotateSecret(ctx, overlap)
	})
	command.Flags().DurationVar(&overlap, "overlap", 24*time.Hour, "how long events are also signed with the old secret")
	return command
}

func deleteSubscriptionCommand() *cobra.Command {
	command := &cobra.Command{Use: "delete QUEUE NAME", Short: "Delete a subscription, with its undelivered events", Args: cobra.ExactArgs(2)}
	return connected(command, func(ctx context.Context, r *remote, args []string) error {
		subscription := r.Queue(args[0]).Subscription(args[1])
		if _, err := subscription.Info(ctx); errors.Is(err, orbit.ErrNotFound) {
			return err
		}
		return subscription.Delete(ctx)
	})
}

const deliveryHeading = "DELIVERY TASK STATE ATTEMPTS DIED ERROR"

func deliveryRow(info *orbit.DeliveryInfo) []string {
	return []string{info.ID, info.TaskID, string(info.State), numberCell(info.Attempts), timeCell(info.DiedAt), briefCell(info.Error)}
}

func deadCommand() *cobra.Command {
	var pages paging
	command := &cobra.Command{Use: "dead QUEUE NAME", Short: "List the deliveries that have used up their attempts", Args: cobra.ExactArgs(2)}
	pages.addFlags(command.Flags())
	return connected(command, func(ctx context.Context, r *remote, args []string) error {
		return pages.each(r.json, func(page orbit.Page) (string, error) {
			reply, err := r.Queue(args[0]).Subscription(args[1]).Dead(ctx, page)
			if err != nil {
				return "", err
			}
			return reply.NextCursor, printList(r.json, reply, reply.Deliveries, deliveryHeading, deliveryRow)
		})
	})
}

// deliveryCommand makes one call for each delivery, and prints them.
func deliveryCommand(name, short string, call func(*orbit.Client, context.Context, string) (*orbit.DeliveryInfo, error)) *cobra.Command {
	command := &cobra.Command{Use: name + " DELIVERY...", Short: short, Args: cobra.MinimumNArgs(1)}
	return connected(command, func(ctx context.Context, r *remote, ids []string) (refusals error) {
		var done []orbit.DeliveryInfo
		for _, id := range ids {
			if info, err := call(r.Client, ctx, id); err != nil {
				refusals = errors.Join(refusals, fmt.Errorf("delivery %s: %w", id, err))
			} else {
				done = append(done, *info)
			}
		}
		return errors.Join(refusals, printList(r.json, orbit.DeliveryPage{Deliveries: done}, done, deliveryHeading, deliveryRow))
	})
}
