package store

import (
	"encoding/binary"
	"slices"

	"github.com/jackc/pgx/v5/pgtype"
)

// vectorCodec writes a vector as a PostgreSQL array in one allocation. The general codec reflects
// on each element and grows its buffer as it goes, which cost a node a fifth of its time.
type vectorCodec struct {
	pgtype.Codec
	element uint32
}

func registerVectors(types *pgtype.Map) {
	for array, element := range map[uint32]uint32{pgtype.Int8ArrayOID: pgtype.Int8OID, pgtype.ByteaArrayOID: pgtype.ByteaOID, pgtype.TextArrayOID: pgtype.TextOID} {
		general, _ := types.TypeForOID(array)
		types.RegisterType(&pgtype.Type{Name: general.Name, OID: array, Codec: vectorCodec{general.Codec, element}})
	}
}

func (c vectorCodec) PlanEncode(types *pgtype.Map, oid uint32, format int16, value any) pgtype.EncodePlan {
	if _, ok := value.(vector); ok && format == pgtype.BinaryFormatCode {
		return c
	}
	return c.Codec.PlanEncode(types, oid, format, value)
}

func (c vectorCodec) Encode(value any, buffer []byte) ([]byte, error) {
	v, _ := value.(vector)
	size := 20 + 12*len(v.numbers) + 4*len(v.bytes)
	for _, element := range v.bytes {
		size += len(element)
	}
	buffer = slices.Grow(buffer, size)
	// Dimensions, whether there are nulls, the element's type, the length and the lower bound.
	for _, word := range [...]uint32{1, 0, c.element, uint32(v.len()), 1} {
		buffer = binary.BigEndian.AppendUint32(buffer, word)
	}
	for _, element := range v.numbers {
		buffer = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(buffer, 8), uint64(element))
	}
	for _, element := range v.bytes {
		buffer = append(binary.BigEndian.AppendUint32(buffer, uint32(len(element))), element...)
	}
	return buffer, nil
}
