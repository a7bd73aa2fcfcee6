package pdf

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/binary"
	"fmt"
	"hash"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/unicode/norm"
)

// lock is a file's encryption dictionary, as ISO 32000-2, 7.6.4 describes it.
type lock struct {
	security
	revision, keyLength            int
	owner, user, ownerKey, userKey []byte
	id                             []byte
}

func (d *Document) unlock(password string) error {
	dict := d.Dict(d.Trailer()["Encrypt"])
	if dict == nil {
		return nil
	}
	l, err := d.readLock(dict)
	if err != nil {
		return err
	}
	// A file that opens with no password also opens when given one that it does not need.
	for _, candidate := range append(l.spellings(password), nil) {
		for _, l.isOwner = range []bool{true, false} {
			if l.key = l.fileKey(candidate); l.key != nil {
				l.password, d.security = candidate, &l.security
				clear(d.objects)
				return nil
			}
		}
	}
	return ErrPassword
}

func (d *Document) readLock(dict Dict) (*lock, error) {
	if filter := d.Name(dict["Filter"]); filter == "Adobe.PubSec" || dict["Recipients"] != nil {
		return nil, ErrCertificate
	} else if filter != "Standard" {
		return nil, fmt.Errorf("%w: it needs the plug-in %q", ErrEncryption, filter)
	}
	l := &lock{
		revision: int(d.Int(dict["R"])), keyLength: 5,
		owner: d.String(dict["O"]), user: d.String(dict["U"]), ownerKey: d.String(dict["OE"]), userKey: d.String(dict["UE"]),
		strings: withRC4, streams: withRC4, permissions: uint32(d.Int(dict["P"])),
	}
	if ids := d.Array(d.Trailer()["ID"]); len(ids) > 0 {
		l.id = d.String(ids[0])
	}
	version := d.Int(dict["V"])
	if bits := d.Int(dict["Length"]); version >= 2 && bits >= 40 && bits <= 128 {
		l.keyLength = int(bits / 8)
	}
	if version >= 4 {
		methodOf := func(filter Object) method {
			if name := d.Name(d.Dict(d.Dict(dict["CF"])[d.Name(filter)])["CFM"]); name != "" {
				return method(name)
			}
			return unencrypted
		}
		l.keyLength, l.strings, l.streams = 16, methodOf(dict["StrF"]), methodOf(dict["StmF"])
		l.plainMetadata = d.Resolve(dict["EncryptMetadata"]) == Bool(false)
	}
	methods, complete := []method{unencrypted, withRC4, withAES128}, min(len(l.owner), len(l.user)) >= 32
	if l.revision >= 5 {
		methods = []method{unencrypted, withAES256}
		complete = min(len(l.owner), len(l.user)) >= 48 && min(len(l.ownerKey), len(l.userKey)) >= 32
	}
	if l.revision < 2 || l.revision > 6 || !complete || !slices.Contains(methods, l.strings) || !slices.Contains(methods, l.streams) {
		return nil, fmt.Errorf("%w: version %d, revision %d", ErrEncryption, version, l.revision)
	}
	return l, nil
}

// spellings returns the bytes that a password may have been stored as. Before revision 5, writers
// used their system's code page.
func (l *lock) spellings(password string) [][]byte {
	if password == "" {
		return nil
	}
	spellings := [][]byte{[]byte(password)}
	others := []string{norm.NFKC.String(password)}
	if l.revision < 5 {
		for _, codePage := range []encoding.Encoding{charmap.Windows1252, simplifiedchinese.GBK} {
			if encoded, err := codePage.NewEncoder().String(others[0]); err == nil {
				others = append(others, encoded)
			}
		}
	}
	for _, other := range others {
		if other != password {
			spellings = append(spellings, []byte(other))
		}
	}
	return spellings
}

// fileKey returns the key if the password is the owner's or the user's, as isOwner asks.
func (l *lock) fileKey(password []byte) []byte {
	if l.revision >= 5 {
		return l.modernKey(password[:min(len(password), 127)])
	}
	padded := slices.Concat(password, []byte(passwordPadding))[:32]
	if l.isOwner {
		padded = l.rounds(l.stretch(padded, md5.Size), l.owner[:32])
	}
	seed := slices.Concat(padded, l.owner[:32], binary.LittleEndian.AppendUint32(nil, l.permissions), l.id)
	if l.plainMetadata {
		seed = append(seed, 0xFF, 0xFF, 0xFF, 0xFF)
	}
	key, check := l.stretch(seed, l.keyLength), []byte(passwordPadding)
	if l.revision >= 3 {
		sum := md5.Sum(append(check, l.id...))
		check = sum[:]
	}
	if !bytes.HasPrefix(l.user, l.rounds(key, check)) {
		return nil
	}
	return key
}

const passwordPadding = "\x28\xBF\x4E\x5E\x4E\x75\x8A\x41\x64\x00\x4E\x56\xFF\xFA\x01\x08" +
	"\x2E\x2E\x00\xB6\xD0\x68\x3E\x80\x2F\x0C\xA9\xFE\x64\x53\x69\x7A"

func (l *lock) stretch(seed []byte, carried int) []byte {
	sum := md5.Sum(seed)
	for i := 0; l.revision >= 3 && i < 50; i++ {
		sum = md5.Sum(sum[:carried])
	}
	return sum[:l.keyLength]
}

// rounds applies RC4 once, or from revision 3 twenty times. It is its own inverse.
func (l *lock) rounds(key, data []byte) []byte {
	data = applyRC4(key, data)
	for round := byte(1); l.revision >= 3 && round < 20; round++ {
		varied := slices.Clone(key)
		for i := range varied {
			varied[i] ^= round
		}
		data = applyRC4(varied, data)
	}
	return data
}

func (l *lock) modernKey(password []byte) []byte {
	record, wrapped, extra := l.user, l.userKey, []byte(nil)
	if l.isOwner {
		record, wrapped, extra = l.owner, l.ownerKey, l.user[:48]
	}
	if !bytes.Equal(l.modernHash(password, record[32:40], extra), record[:32]) {
		return nil
	}
	key := make([]byte, 32)
	cipher.NewCBCDecrypter(newAES(l.modernHash(password, record[40:48], extra)), make([]byte, aes.BlockSize)).CryptBlocks(key, wrapped[:32])
	return key
}

// modernHash is algorithm 2.B.
func (l *lock) modernHash(password, salt, extra []byte) []byte {
	first := sha256.Sum256(slices.Concat(password, salt, extra))
	key := first[:]
	for round := 1; l.revision >= 6; round++ {
		data := bytes.Repeat(slices.Concat(password, key, extra), 64)
		cipher.NewCBCEncrypter(newAES(key[:16]), key[16:32]).CryptBlocks(data, data)
		total := 0
		for _, c := range data[:16] {
			total += int(c)
		}
		digest := []func() hash.Hash{sha256.New, sha512.New384, sha512.New}[total%3]()
		digest.Write(data)
		if key = digest.Sum(nil); round >= 64 && int(data[len(data)-1]) <= round-32 {
			break
		}
	}
	return key[:32]
}
