package queue

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/orbit-tasks/orbit"
)

// maxSubscriptions bounds a queue's subscriptions: each event is matched against all of them.
const maxSubscriptions = 256

// Subscribe makes or changes a subscription.
type Subscribe struct {
	name, by string
	update   orbit.SubscriptionUpdate
	// mustExist is set for every change but a PUT.
	mustExist bool
	replay    *int64
	overlap   *orbit.Duration
	// secret is used if the webhook needs a new one.
	secret string

	Info orbit.SubscriptionInfo
	Err  *orbit.Error
}

// NewSubscribe checks an update from the named credential.
func NewSubscribe(name string, update orbit.SubscriptionUpdate, by string) (*Subscribe, *orbit.Error) {
	if from := update.From; from != "" && from != orbit.FromStart && from != orbit.FromNow {
		return nil, orbit.CodeInvalid.Errorf(`from is %.40q; it must be "start" or "now"`, from)
	}
	if update.States != nil {
		for _, state := range *update.States {
			if eventTypes[state] == "" {
				return nil, orbit.CodeInvalid.Errorf(`states holds %.40q; events are written for "succeeded", "failed", "cancelled", "needs_review" and "pending" (a reopened task)`, state)
			}
		}
	}
	var types []string
	assign(&types, update.Types)
	for _, taskType := range types {
		if err := CheckKey("types: a type", taskType); err != nil {
			return nil, err
		}
	}
	return &Subscribe{name: name, by: by, update: update, secret: newSecret()}, cmp.Or(
		CheckName("subscription", name), CheckCount("types", len(types)), checkLease(update.Lease),
		CheckRange("max_attempts", update.MaxAttempts, 1, 1_000_000, 20), checkWebhook(update.Webhook),
	)
}

// PauseSubscription returns the command that pauses or resumes a subscription.
func PauseSubscription(name string, paused bool) *Subscribe {
	return &Subscribe{name: name, mustExist: true, update: orbit.SubscriptionUpdate{Paused: &paused}}
}

// ReplaySubscription returns the command that starts a subscription over from a time.
func ReplaySubscription(name string, from time.Time) *Subscribe {
	return &Subscribe{name: name, mustExist: true, replay: new(max(from.UnixMicro(), 1))}
}

// RotateSecret returns the command that gives a webhook a new secret.
func RotateSecret(name string, rotation orbit.Rotation) (*Subscribe, *orbit.Error) {
	overlap, err := CheckOverlap(rotation)
	return &Subscribe{name: name, mustExist: true, overlap: &overlap, secret: newSecret()}, err
}

// CheckOverlap returns a rotation's overlap.
func CheckOverlap(rotation orbit.Rotation) (orbit.Duration, *orbit.Error) {
	overlap := orbit.Duration(24 * time.Hour)
	assign(&overlap, rotation.Overlap)
	return overlap, checkDuration("overlap", &overlap, 0, 365*24*time.Hour, "24h")
}

const secretPrefix = "whsec_"

func newSecret() string {
	secret := make([]byte, 32)
	_, _ = rand.Read(secret)
	return secretPrefix + base64.StdEncoding.EncodeToString(secret)
}

func checkWebhook(webhook *orbit.Webhook) *orbit.Error {
	if webhook == nil || webhook.URL == "" {
		return nil
	}
	if target, err := url.Parse(webhook.URL); err != nil || target.Hostname() == "" || target.User != nil || len(webhook.URL) > 2048 || target.Scheme != "https" && target.Scheme != "http" {
		return orbit.CodeInvalid.Errorf(`webhook.url must be an HTTP or HTTPS address of up to 2048 bytes with no password in it, like "https://example.com/hooks/orbit"`)
	}
	encoded, prefixed := strings.CutPrefix(webhook.Secret, secretPrefix)
	if secret, err := base64.StdEncoding.DecodeString(encoded); webhook.Secret != "" && (!prefixed || err != nil || len(secret) < 24 || len(secret) > 64) {
		return orbit.CodeInvalid.Errorf("webhook.secret must be %s and 24 to 64 bytes in base64; leave it out for a random one", secretPrefix)
	}
	if webhook.Timeout == 0 {
		return nil
	}
	return checkDuration("webhook.timeout", &webhook.Timeout, time.Second, 5*time.Minute, "15s")
}

// Weight implements Command. Counting unread events makes it heavy.
func (c *Subscribe) Weight() (items, bytes int) { return turnLimit / 4, 0 }

func (c *Subscribe) announce(*State) {}

func (c *Subscribe) apply(s *State) {
	f := s.feedNamed(c.name)
	if c.Err = c.refusal(s, f); c.Err != nil {
		return
	}
	if f == nil {
		f = s.addFeed(c.name, c.by, c.update.From)
	}
	settings := &f.Settings
	if c.update.States != nil && !slices.Equal(*c.update.States, settings.States) || c.update.Types != nil && !slices.Equal(*c.update.Types, settings.Types) {
		if !f.behind() {
			f.Cursor = s.LastEvent
		}
		s.recount(f)
	}
	assign(&settings.Ordered, c.update.Ordered)
	assign(&settings.States, c.update.States)
	assign(&settings.Types, c.update.Types)
	assign(&settings.Lease, c.update.Lease)
	assign(&settings.MaxAttempts, c.update.MaxAttempts)
	assign(&settings.Paused, c.update.Paused)
	assign(&settings.Owner, c.update.Owner)
	c.setWebhook(s, f)
	if c.replay != nil {
		s.replay(f, *c.replay)
	}
	f.replaced = true
	s.countUnread(f)
	if c.Info = s.describeFeed(f); f.Pushes && (c.update.Webhook != nil || c.overlap != nil) {
		c.Info.Webhook = new(*settings.Webhook)
		c.Info.Webhook.Secret = f.Secrets.Current
	}
}

func (c *Subscribe) refusal(s *State, f *feed) *orbit.Error {
	switch {
	case f == nil && c.mustExist:
		return NoSubscription(s.Name, c.name)
	case f == nil && s.SubscriptionCount >= maxSubscriptions:
		return orbit.CodeInvalid.Errorf("queue %q already has %d subscriptions, which is the limit; delete one first", s.Name, maxSubscriptions)
	case c.overlap != nil && !f.Pushes:
		return orbit.CodeWrongState.Errorf("subscription %q has no webhook, and so no secret", c.name)
	}
	return nil
}

func (c *Subscribe) setWebhook(s *State, f *feed) {
	switch given := c.update.Webhook; {
	case c.overlap != nil:
		// A repeat after a lost reply must not push out the secret that receivers still use.
		if f.Secrets.PreviousUntil <= s.now {
			f.Secrets.Previous = f.Secrets.Current
		}
		f.Secrets.Current, f.Secrets.PreviousUntil = c.secret, s.now+micros(*c.overlap)
	case given == nil:
	case given.URL == "":
		f.Pushes, f.Settings.Webhook, f.Secrets = false, nil, Secrets{}
	default:
		old := cmp.Or(f.Settings.Webhook, &orbit.Webhook{Timeout: orbit.Duration(15 * time.Second)})
		f.Pushes, f.Settings.Webhook = true, &orbit.Webhook{URL: given.URL, Timeout: cmp.Or(given.Timeout, old.Timeout)}
		f.Secrets.Current = cmp.Or(given.Secret, f.Secrets.Current, c.secret)
	}
}

func (s *State) addFeed(name, owner, from string) *feed {
	id := s.tick()
	sub := &Subscription{Name: name, ID: id, Track: id, Summary: emptySummary, Settings: orbit.SubscriptionSettings{
		Ordered: true, Lease: orbit.Duration(30 * time.Second), MaxAttempts: 20, Owner: owner,
	}}
	if from == orbit.FromNow {
		sub.Cursor = s.LastEvent
	}
	f := &feed{Subscription: sub, track: newTrack(s, id, &sub.Summary)}
	s.recount(f)
	s.feeds = append(s.feeds, f)
	s.SubscriptionCount++
	return f
}

// replay moves a subscription to an empty track, so that events come in order from the new cursor.
func (s *State) replay(f *feed, from int64) {
	if !f.behind() {
		f.Cursor = s.LastEvent
	}
	f.Cursor = min(f.Cursor, from-1, s.oldestOpen(f)-1)
	s.retire(f)
	f.Track, f.Summary = s.tick(), emptySummary
	f.track = newTrack(s, f.Track, &f.Summary)
	s.recount(f)
}

// retire leaves a subscription's track for the sweep to delete.
func (s *State) retire(f *feed) {
	f.track.flush(&s.changes)
	s.Chores.Retired = append(slices.Clip(s.Chores.Retired), f.Track)
	s.SweepAt = min(s.SweepAt, s.now)
}

// Unsubscribe deletes the named subscription, if there is one.
type Unsubscribe string

// Weight implements Command.
func (Unsubscribe) Weight() (items, bytes int) { return 1, 0 }

func (Unsubscribe) announce(*State) {}

func (c Unsubscribe) apply(s *State) {
	f := s.feedNamed(string(c))
	if f == nil {
		return
	}
	s.retire(f)
	s.feeds = slices.DeleteFunc(s.feeds, func(other *feed) bool { return other == f })
	s.SubscriptionCount--
	if f.stored != nil {
		s.changes.Subscriptions.Removed = append(s.changes.Subscriptions.Removed, f.Subscription)
	}
}
