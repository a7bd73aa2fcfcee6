package pades

import (
	"cmp"
	"context"
	"crypto"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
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

// draft is an update that lacks only its signature's value.
type draft struct {
	update       *pdf.Update
	field        string
	ref          pdf.Ref
	covers, room *pdf.Slot
}

func (f *file) newDraft(field string, dict pdf.Dict) *draft {
	d := &draft{update: f.Update(), field: field, covers: &pdf.Slot{Width: 48}, room: &pdf.Slot{}}
	dict["Filter"], dict["ByteRange"], dict["Contents"] = pdf.Name("Adobe.PPKLite"), d.covers, d.room
	d.ref = d.update.Add(dict)
	return d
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

// finish signs a draft, appends it and reads it back. If the value outgrows the room reserved for
// it, it starts again with more.
func (f *file) finish(ctx context.Context, d *draft, room int, sign func(digest []byte) ([]byte, error)) (*signature, error) {
	if err := f.Err(); err != nil {
		return nil, err
	}
	for range 4 {
		d.room.Width = 2*room + 2
		increment := d.update.Encode()
		gapStart, gapEnd := d.room.Offset, d.room.Offset+d.room.Width
		copy(increment[d.covers.Offset:], fmt.Sprintf("[0 %d %d %d]", f.Size()+int64(gapStart), f.Size()+int64(gapEnd), len(increment)-gapEnd))
		state, err := f.digests.prefix(ctx, crypto.SHA256, f.Size())
		if err != nil {
			return nil, err
		}
		state.Write(increment[:gapStart])
		state.Write(increment[gapEnd:])
		value, err := sign(state.Sum(nil))
		if err != nil {
			return nil, err
		}
		if len(value) <= room {
			copy(increment[gapStart:], "<"+hex.EncodeToString(slices.Concat(value, make([]byte, room-len(value))))+">")
			return f.readBack(ctx, increment, d.field)
		}
		room = len(value) + len(value)/4
	}
	return nil, fmt.Errorf("the signature kept growing, to more than %d bytes", room)
}

// readBack appends an increment, and checks it as a verifier would.
func (f *file) readBack(ctx context.Context, increment []byte, field string) (*signature, error) {
	size, earlier := f.Size(), len(f.signatures)
	if err := f.extend(increment); err != nil {
		return nil, err
	}
	if len(f.signatures) != earlier+1 || f.signatures[earlier].field.Name != field || f.signatures[earlier].covers.end != f.Size() {
		return nil, fmt.Errorf("%w: its form does not show a new signature", pdf.ErrDamaged)
	}
	added := f.signatures[earlier]
	if err := f.checkIntact(ctx, added); err != nil {
		return nil, err
	}
	if fault := cmp.Or(added.fault, added.tokenFault); fault != nil {
		return nil, refuse(UnsuitableIdentity, "the new signature does not verify: %v; check that the key belongs to the certificate", fault)
	}
	if earlier > 0 {
		if before := f.Revision(size); before == nil || compare(before, f.Document).most.exceeds(Signed) {
			return nil, refuse(Damaged, "the file is built so that a seal would break its earlier signatures")
		}
	}
	return added, nil
}
