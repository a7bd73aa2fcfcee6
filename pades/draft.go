package pades

import (
	"cmp"
	"context"
	"crypto"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/orbit-tasks/orbit/pades/internal/pdf"
)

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
