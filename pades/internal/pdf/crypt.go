package pdf

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/md5"
	"crypto/rand"
	"crypto/rc4"
	"slices"
)

// method is a cipher, by the name that crypt filters give it.
type method Name

const (
	unencrypted method = "None"
	withRC4     method = "V2"
	withAES128  method = "AESV2"
	withAES256  method = "AESV3"
)

// security is an unlocked standard security handler.
type security struct {
	key, password    []byte
	strings, streams method
	plainMetadata    bool
	isOwner          bool
	permissions      uint32
}

// Encrypted reports whether the file is encrypted.
func (d *Document) Encrypted() bool { return d.security != nil }

// UsedPassword returns the bytes that unlocked the file, which may not be the password given.
func (d *Document) UsedPassword() string {
	if d.security == nil {
		return ""
	}
	return string(d.security.password)
}

// Permission bits, from ISO 32000-1, table 22.
const (
	mayModify   = 1 << 3
	mayAnnotate = 1 << 5
	mayFill     = 1 << 8
)

func (d *Document) permits(bits uint32) bool {
	return d.security == nil || d.security.isOwner || d.security.permissions&bits == bits
}

// MayAddFields reports whether the password given allows new form fields.
func (d *Document) MayAddFields() bool { return d.permits(mayModify | mayAnnotate) }

// MayFillFields reports whether the password given allows signing an existing field.
func (d *Document) MayFillFields() bool { return d.permits(mayAnnotate) || d.permits(mayFill) }

func (s *security) methodFor(stream *Stream) method {
	if kind := stream.Dict["Type"]; kind == Name("XRef") || kind == Name("Metadata") && s.plainMetadata {
		return unencrypted
	}
	return s.streams
}

func (s *security) objectKey(m method, ref Ref) []byte {
	if m == withAES256 {
		return s.key
	}
	seed := append(slices.Clone(s.key), byte(ref.Num), byte(ref.Num>>8), byte(ref.Num>>16), byte(ref.Gen), byte(ref.Gen>>8))
	if m == withAES128 {
		seed = append(seed, "sAlT"...)
	}
	sum := md5.Sum(seed)
	return sum[:min(len(s.key)+5, len(sum))]
}

func applyRC4(key, data []byte) []byte {
	stream, _ := rc4.NewCipher(key) // Key lengths were checked on unlocking.
	out := make([]byte, len(data))
	stream.XORKeyStream(out, data)
	return out
}

func newAES(key []byte) cipher.Block {
	block, _ := aes.NewCipher(key) // Key lengths were checked on unlocking.
	return block
}

func (s *security) decrypt(m method, ref Ref, data []byte) []byte {
	switch {
	case m == unencrypted:
		return data
	case m == withRC4:
		return applyRC4(s.objectKey(m, ref), data)
	case len(data) < 2*aes.BlockSize:
		return nil
	}
	out := make([]byte, len(data)/aes.BlockSize*aes.BlockSize-aes.BlockSize)
	cipher.NewCBCDecrypter(newAES(s.objectKey(m, ref)), data[:aes.BlockSize]).CryptBlocks(out, data[aes.BlockSize:][:len(out)])
	if padding := int(out[len(out)-1]); padding <= aes.BlockSize {
		out = out[:len(out)-padding]
	}
	return out
}

func (s *security) encrypt(m method, ref Ref, data []byte) []byte {
	if m == unencrypted || m == withRC4 {
		return s.decrypt(m, ref, data)
	}
	padding := aes.BlockSize - len(data)%aes.BlockSize
	out := slices.Concat(make([]byte, aes.BlockSize), data, slices.Repeat([]byte{byte(padding)}, padding))
	_, _ = rand.Read(out[:aes.BlockSize]) // It never fails.
	cipher.NewCBCEncrypter(newAES(s.objectKey(m, ref)), out[:aes.BlockSize]).CryptBlocks(out[aes.BlockSize:], out[aes.BlockSize:])
	return out
}

func (s *security) encryptObject(ref Ref, object Object) Object {
	object = mapStrings(object, func(text String) String { return String(s.encrypt(s.strings, ref, []byte(text))) })
	if stream, ok := object.(*Stream); ok {
		stream.Data = s.encrypt(s.methodFor(stream), ref, stream.Data)
	}
	return object
}

// mapStrings copies an object with its strings changed. A signature's value is never encrypted.
func mapStrings(object Object, change func(String) String) Object {
	switch value := object.(type) {
	case String:
		return change(value)
	case Array:
		array := make(Array, len(value))
		for i, item := range value {
			array[i] = mapStrings(item, change)
		}
		return array
	case Dict:
		dict := value.Clone()
		for key, item := range value {
			if key != "Contents" || value["ByteRange"] == nil {
				dict[key] = mapStrings(item, change)
			}
		}
		return dict
	case *Stream:
		stream := *value
		stream.Dict, _ = mapStrings(value.Dict, change).(Dict)
		return &stream
	}
	return object
}
