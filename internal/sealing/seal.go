package sealing

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"slices"
	"time"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/jsonx"
	"github.com/orbit-tasks/orbit/pades"
	"github.com/orbit-tasks/orbit/seal"
)

const maxPasswordBytes = 1024

// order is the payload of a seal or a timestamp. Password is empty while it is stored.
type order struct {
	seal.Request
	EncryptedPassword []byte `json:"encrypted_password,omitzero"`
}

// prepare checks an order as far as that can be done without its document, and gives repeats of it one spelling.
func (s *Service) prepare(taskType string, o *order) (err error) {
	switch {
	case o.RequestID == "":
		return orbit.CodeInvalid.Errorf("request_id is required: an id of your own for this request, the same each time you repeat it")
	case o.ExpectedRevision != nil && *o.ExpectedRevision < 0:
		return orbit.CodeInvalid.Errorf("expected_revision is %d; the upload is 0, and each seal adds 1", *o.ExpectedRevision)
	case len(o.Metadata) > seal.MaxMetadataBytes || jsonx.Deeper(o.Metadata, orbit.MaxDepth-1):
		return orbit.CodeInvalid.Errorf("metadata must be at most %d bytes and %d levels deep", seal.MaxMetadataBytes, orbit.MaxDepth-1)
	case len(o.Password) > maxPasswordBytes:
		return orbit.CodeInvalid.Errorf("password must be at most %d bytes", maxPasswordBytes)
	case taskType == seal.TaskTimestamp && s.config.Authorities.TimestampURL == "":
		return seal.CodeRefused.Errorf("no timestamp server is set; start the nodes with --timestamp-url")
	}
	if err := cmp.Or(checkText("request_id", o.RequestID), checkText("business_key", o.BusinessKey)); err != nil {
		return err
	}
	if jsonx.IsNull(o.Metadata) {
		o.Metadata = nil
	}
	if taskType == seal.TaskTimestamp {
		return nil
	}
	o.Identity = cmp.Or(o.Identity, seal.DemoIdentity)
	return cmp.Or(checkIdentityName(o.Identity), s.options(o).Check())
}

func (s *Service) options(o *order) pades.Options {
	options := pades.Options{
		Password: o.Password, Certify: pades.Certification(o.Certify), Reason: o.Reason, Location: o.Location, Contact: o.Contact,
		Level: cmp.Or(pades.Level(o.Level), s.config.Level), Authorities: s.config.Authorities,
	}
	for _, at := range o.Placements {
		options.Placements = append(options.Placements, pades.Placement{
			Page: at.Page, Pages: at.Pages, X: at.X, Y: at.Y, Width: at.Width, Field: at.Field,
			Keyword: (*pades.Keyword)(at.Keyword), Edge: (*pades.Edge)(at.Edge),
		})
	}
	return options
}

// fingerprint leaves out the password, so that a record gives no way to test guesses of it.
func (o *order) fingerprint(taskType string) (string, error) {
	request := o.Request
	request.Password = ""
	data, err := jsonx.Encode(request)
	if err == nil {
		data, err = jsonx.Canonical(data)
	}
	return hex.EncodeToString(digest(append(data, taskType...))), err
}

// answered returns the revision that an earlier request with this id made, or nil if there was none.
func (p *space) answered(ctx context.Context, id string, state *document, taskType string, o *order) (*seal.Revision, error) {
	if err := state.usable(id); err != nil {
		return nil, err
	}
	wanted := requestDigest(o.RequestID)
	i := slices.IndexFunc(state.Revisions, func(e entry) bool { return bytes.Equal(e.Request, wanted) })
	if i < 0 {
		return nil, nil
	}
	first, err := p.again(ctx, id, state.Revisions[i])
	if err != nil {
		return nil, err
	}
	if fingerprint, err := o.fingerprint(taskType); err != nil || fingerprint != first.Fingerprint {
		return nil, cmp.Or[error](err, orbit.CodeIdempotencyConflict.Errorf("request_id %q already made revision %d, with other content; use a new id for a new request", o.RequestID, i))
	}
	return &first.Revision, nil
}

// extend asks for a seal or a timestamp, and waits for it.
func (c *caller) extend(ctx context.Context, taskType, id string, request seal.Request, wait time.Duration) (*seal.Revision, error) {
	p, o := c.space, &order{Request: request}
	if err := p.node.prepare(taskType, o); err != nil {
		return nil, err
	}
	state, err := p.state(ctx, id)
	if err != nil {
		return nil, err
	}
	if first, err := p.answered(ctx, id, state, taskType, o); first != nil || err != nil {
		return first, err
	}
	if taskType == seal.TaskSeal {
		if _, err := p.usableIdentity(ctx, o.Identity, c.Name); err != nil {
			return nil, err
		}
	}
	if o.Password != "" {
		if o.EncryptedPassword, err = p.encryptPassword(o.Password, id, c.Name); err != nil {
			return nil, err
		}
		o.Password = ""
	}
	task, err := c.submitOnce(ctx, taskType, id, o)
	if err != nil {
		return nil, err
	}
	made, err := p.await[seal.Revision](ctx, task, wait)
	if err == nil && task.Duplicate {
		made.Duplicate = true
	}
	return made, err
}

func (c *change) extend(ctx context.Context, o *order) (*seal.Revision, error) {
	if err := c.node.prepare(c.Task.Type, o); err != nil {
		return nil, err
	}
	if first, err := c.answered(ctx, c.id, &c.now, c.Task.Type, o); first != nil || err != nil {
		return first, err
	}
	switch newest := c.now.newest(); {
	case o.ExpectedRevision != nil && *o.ExpectedRevision != newest:
		return nil, seal.CodeRevisionConflict.Errorf("expected_revision is %d, but the document is at %d; look at it again", *o.ExpectedRevision, newest)
	case newest >= seal.MaxRevisions:
		return nil, seal.CodeRefused.Errorf("the document has reached the limit of %d seals and timestamps", seal.MaxRevisions)
	}
	if len(o.EncryptedPassword) > 0 {
		var err error
		if o.Password, err = c.decryptPassword(o.EncryptedPassword, c.id, c.Task.SubmittedBy); err != nil {
			return nil, err
		}
	}
	made := &record{RequestID: o.RequestID, Credential: c.Task.SubmittedBy, BusinessKey: o.BusinessKey, Metadata: o.Metadata}
	result, err := c.sign(ctx, o, &made.Revision)
	if err != nil {
		return nil, err
	}
	if made.Fingerprint, err = o.fingerprint(c.Task.Type); err != nil {
		return nil, err
	}
	made.SHA256, made.Size = hex.EncodeToString(result.SHA256[:]), c.now.sizeAt(c.now.newest())+int64(len(result.Increment))
	made.Field, made.Level, made.Repaired = result.Field, seal.Level(result.Level), result.Repaired
	return c.commit(ctx, made, result.Increment)
}

// sign builds and verifies the increment, and notes the signer in made.
func (c *change) sign(ctx context.Context, o *order, made *seal.Revision) (*pades.Result, error) {
	var signer *pades.Identity
	if c.Task.Type == seal.TaskSeal {
		var err error
		if signer, err = c.openIdentity(ctx, o.Identity, c.Task.SubmittedBy); err != nil {
			return nil, err
		}
		defer func() { _ = signer.Close() }()
		made.Identity, made.Subject, made.CertificateSHA256 = o.Identity, signer.Name(), signer.Fingerprint()
	}
	file, err := c.assemble(ctx, c.id, &c.now, c.now.newest())
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if signer == nil {
		return pades.AddTimestamp(ctx, file, file.Size(), pades.TimestampOptions{Password: o.Password, Authorities: c.node.config.Authorities})
	}
	return pades.Sign(ctx, file, file.Size(), signer, c.node.options(o))
}
