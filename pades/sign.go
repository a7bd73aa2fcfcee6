package pades

import (
	"cmp"
	"context"
	"crypto"
	"crypto/sha256"
	"fmt"
	"io"
	"time"

	"github.com/orbit-tasks/orbit/pades/internal/cms"
	"github.com/orbit-tasks/orbit/pades/internal/pdf"
)

// Result is a seal that has been read back and verified.
type Result struct {
	// Increment is what to append to the input. The input itself never changes.
	Increment []byte
	// Field is the name of the signature's field.
	Field string
	// Repaired is set if the input was damaged. The increment then starts with a new cross-reference.
	Repaired bool
	SignedAt time.Time
	// Level is empty for a document timestamp.
	Level Level
	// InputSHA256 is the digest of the input, and SHA256 that of the input and the increment.
	InputSHA256, SHA256 [sha256.Size]byte
}

// Sign seals a PDF of a given size.
func Sign(ctx context.Context, in io.ReaderAt, size int64, identity *Identity, options Options) (*Result, error) {
	now := time.Now().UTC().Truncate(time.Second)
	if err := cmp.Or(options.Check(), identity.Check(now)); err != nil {
		return nil, err
	}
	return withFile(in, size, options.Password, func(f *file) (*Result, error) {
		result := &Result{Repaired: f.repaired, SignedAt: now, Level: options.level()}
		draft, err := f.draftSeal(ctx, identity, options, now)
		if err != nil {
			return nil, err
		}
		result.Field = draft.field
		return result, f.recordDigests(ctx, result, func() error {
			return f.seal(ctx, draft, identity, result.Level, options.Authorities)
		})
	})
}

// recordDigests completes a result around the steps that append to the file.
func (f *file) recordDigests(ctx context.Context, result *Result, steps func() error) error {
	record := func(into []byte, length int64) error {
		state, err := f.digests.prefix(ctx, crypto.SHA256, length)
		if err == nil {
			copy(into, state.Sum(nil))
		}
		return err
	}
	if err := record(result.InputSHA256[:], f.content.Size); err != nil {
		return err
	}
	if err := steps(); err != nil {
		return err
	}
	result.Increment = f.content.Tail
	return record(result.SHA256[:], f.length())
}

func (f *file) draftSeal(ctx context.Context, identity *Identity, options Options, now time.Time) (*draft, error) {
	name, isNew := f.unusedName("Seal"), true
	if len(options.Placements) > 0 && options.Placements[0].Field != "" {
		name, isNew = options.Placements[0].Field, false
	}
	if err := f.audit(ctx); err != nil {
		return nil, err
	}
	var field pdf.Field
	var fieldErr error
	if !isNew {
		field, fieldErr = f.emptyField(name)
	}
	if err := cmp.Or(f.checkSignatures(), f.checkRestrictions(name, isNew), f.checkPermissions(isNew), fieldErr); err != nil {
		return nil, err
	}
	if options.Certify != "" && len(f.signatures) > 0 {
		return nil, refuse(AlreadySigned, "only the first signature can certify, and the file is already signed")
	}
	dict := pdf.Dict{"Type": pdf.Name("Sig"), "SubFilter": pdf.Name(formatCAdES), "M": pdf.Date(now)}
	for key, text := range map[pdf.Name]string{"Reason": options.Reason, "Location": options.Location, "ContactInfo": options.Contact} {
		if text != "" {
			dict[key] = pdf.Text(text)
		}
	}
	if references := f.references(options.Certify, f.Dict(field.Dict["Lock"])); references != nil {
		dict["Reference"] = references
	}
	d := f.newDraft(name, dict)
	if options.Certify != "" {
		d.update.Edit(f.root(), []pdf.Name{"Perms", "DocMDP"}, func(pdf.Object) pdf.Object { return d.ref })
	}
	image := identity.Image
	if image == nil && len(options.Placements) > 0 {
		image = plainImage()
	}
	if !isNew {
		f.fillField(d.update, field, d.ref, image)
		return d, nil
	}
	marks, err := f.layOut(ctx, options.Placements, image)
	if err != nil {
		return nil, err
	}
	return d, f.addField(d.update, name, d.ref, marks, image)
}

// Bytes to reserve for a signature's value, besides its certificates.
const (
	signatureRoom = 1536
	timestampRoom = 8192
)

func (f *file) seal(ctx context.Context, d *draft, identity *Identity, level Level, authorities Authorities) error {
	room := signatureRoom
	for _, certificate := range identity.Chain {
		room += len(certificate.Raw)
	}
	if level.includes(LevelT) {
		room += timestampRoom
	}
	added, err := f.finish(ctx, d, room, func(digest []byte) ([]byte, error) {
		signature, err := cms.Sign(digest, identity.Signer, identity.Chain)
		if err != nil {
			return nil, fmt.Errorf("signing with the key: %w", err)
		}
		if level.includes(LevelT) {
			token, err := authorities.timestamp(ctx, cms.Sum(crypto.SHA256, signature.Value))
			if err != nil {
				return nil, err
			}
			signature.Timestamp = token.Raw
		}
		return signature.Encode(), nil
	})
	if err != nil {
		return err
	}
	return f.preserve(ctx, added, level, authorities)
}
