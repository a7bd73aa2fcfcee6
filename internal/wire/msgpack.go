package wire

import (
	"errors"

	"github.com/tinylib/msgp/msgp"
)

// A Down in MessagePack is its fields, one value after another. A reader ignores any that follow those it knows.

// MarshalMsg implements msgp.Marshaler, which pointers to grants and answers must implement too.
func (d *Down[Grant, Answer]) MarshalMsg(data []byte) ([]byte, error) {
	data = msgp.AppendBool(msgp.AppendBool(msgp.AppendInt64(data, d.Clock), d.Renew), d.Stopped)
	data, err := appendList(data, d.Grants)
	if err != nil {
		return nil, err
	}
	return appendList(data, d.Answers)
}

func appendList[T any](data []byte, list []*T) (_ []byte, err error) {
	data = msgp.AppendArrayHeader(data, uint32(len(list)))
	for i := 0; i < len(list) && err == nil; i++ {
		data, err = any(list[i]).(msgp.Marshaler).MarshalMsg(data)
	}
	return data, err
}

// UnmarshalMsg implements msgp.Unmarshaler.
func (d *Down[Grant, Answer]) UnmarshalMsg(data []byte) (rest []byte, err error) {
	var faults [5]error
	d.Clock, data, faults[0] = msgp.ReadInt64Bytes(data)
	d.Renew, data, faults[1] = msgp.ReadBoolBytes(data)
	d.Stopped, data, faults[2] = msgp.ReadBoolBytes(data)
	d.Grants, data, faults[3] = readList[Grant](data)
	d.Answers, data, faults[4] = readList[Answer](data)
	return data, errors.Join(faults[:]...)
}

func readList[T any](data []byte) (list []*T, rest []byte, err error) {
	count, data, err := msgp.ReadArrayHeaderBytes(data)
	for ; count > 0 && err == nil; count-- {
		list = append(list, new(T))
		data, err = any(list[len(list)-1]).(msgp.Unmarshaler).UnmarshalMsg(data)
	}
	return list, data, err
}
