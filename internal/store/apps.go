package store

import (
	"context"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/queue"
)

// App is a row of orbit_apps.
type App struct {
	Name      string
	CreatedAt int64
	Quota     orbit.Quota
	Metered   bool
	Submits   queue.Window
}

var apps = declare(shape{name: "orbit_apps", keyLength: 1, comment: "Apps own queues, credentials and a quota, and cannot see each other."},
	text("name", nameKind, "The app's name.", func(r *App) *string { return &r.Name }),
	number("created_at", "When it was made, in microseconds since 1970.", func(r *App) *int64 { return &r.CreatedAt }),
	document("quota", "Its bounds, as JSON.", func(r *App) *orbit.Quota { return &r.Quota }, isZero),
	flags("metered", "1 if it has a quota. Its queues then lock this row, after their own, to use any.", func(r *App) *bool { return &r.Metered }),
	document("submits", "Its recent submits, for the quota's rate, as JSON.", func(r *App) *queue.Window { return &r.Submits }, isZero),
)

// EnsureApp makes an app unless it exists, and returns it.
func (s *Store) EnsureApp(ctx context.Context, name string) (*App, error) {
	return s.PutApp(ctx, name, orbit.QuotaUpdate{})
}

// PutApp makes an app unless it exists, and changes its quota.
func (s *Store) PutApp(ctx context.Context, name string, update orbit.QuotaUpdate) (app *App, err error) {
	err = s.transact(ctx, func(tx *Tx) error {
		now, err := tx.Now()
		if err != nil {
			return err
		}
		apps.insert(tx, skipOnConflict, &App{Name: name, CreatedAt: now})
		if app, err = apps.first(tx, appNamed(name, true)); err != nil {
			return err
		}
		var refusal *orbit.Error
		if app.Quota, refusal = queue.ChangeQuota(app.Quota, update); refusal != nil {
			return refusal
		}
		app.Metered = app.Quota != orbit.Quota{SubmitRate: orbit.Rate{Per: app.Quota.SubmitRate.Per}}
		apps.insert(tx, replaceOnConflict, app)
		return nil
	})
	return app, err
}

func appNamed(name string, lock bool) walk {
	return walk{where: []condition{equal("name", name)}, lock: lock}
}

// App returns an app, or nil.
func (s *Store) App(ctx context.Context, name string) (*App, error) {
	return s.glance(ctx, func(tx *Tx) (*App, error) { return apps.first(tx, appNamed(name, false)) })
}

// Apps returns every app, by name.
func (s *Store) Apps(ctx context.Context) ([]*App, error) {
	return s.glance(ctx, func(tx *Tx) ([]*App, error) { return apps.read(tx, walk{}) })
}

// Account implements queue.Source. The sums are exact: every turn that uses quota holds this lock until it commits.
func (tx *Tx) Account(name string, now int64) (*queue.Account, error) {
	// A statement of its own takes the lock, since one that waits for it would go on with the rows as they were.
	tx.hold(&apps.shape, equal("name", name))
	// Adding up here spares each database's own types for a sum.
	st := statement{"SELECT " + appUse.selected + ", id, waiting_count + held_count, leased_count, stored_bytes, starved_at FROM " +
		apps.name + " JOIN " + queues.name + " ON app = " + apps.name + ".name WHERE app = ?", []any{[]byte(name)}}
	var id, waiting, running, bytes, starvedAt int64
	account := &queue.Account{}
	others := &account.Others
	dest, decode := appUse.destination(&id, &waiting, &running, &bytes, &starvedAt)
	return account, tx.query(st, dest, func() error {
		if id == tx.queue {
			app, err := decode()
			account.Quota, account.Submits = app.Quota, app.Submits
			return err
		}
		others.Unfinished, others.Running, others.Bytes = others.Unfinished+waiting+running, others.Running+running, others.Bytes+bytes
		if now-starvedAt < queue.StarvedFor.Microseconds() {
			account.Starved++
		}
		return nil
	})
}

var appUse = apps.without("name", "created_at", "metered")
