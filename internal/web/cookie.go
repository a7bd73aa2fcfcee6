package web

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

const (
	sessionCookie = "session"
	noticeCookie  = "notice"
)

// sealed is what a cookie holds. It is encrypted, so that any node can read it while a copy of the
// cookie gives away no token and is worthless once it expires.
type sealed struct {
	Text    string
	CSRF    string
	Expires time.Time
}

// jar reads and writes a site's encrypted cookies.
type jar struct {
	prefix string
	secret func(context.Context) (string, error)
	key    atomic.Pointer[[sha256.Size]byte]
}

func (j *jar) cipher(ctx context.Context) (cipher.AEAD, error) {
	if j.key.Load() == nil {
		secret, err := j.secret(ctx)
		if err != nil {
			return nil, err
		}
		j.key.Store(new(sha256.Sum256([]byte("cookies of " + j.prefix + "\x00" + secret))))
	}
	block, err := aes.NewCipher(j.key.Load()[:])
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func (j *jar) write(w http.ResponseWriter, r *http.Request, kind string, value sealed, life time.Duration) error {
	aead, err := j.cipher(r.Context())
	if err != nil {
		return err
	}
	value.Expires = time.Now().Add(life)
	plain, err := json.Marshal(value)
	if err != nil {
		return err
	}
	setCookie(w, r, j.prefix+"-"+kind, base64.RawURLEncoding.EncodeToString(aead.Seal(nil, nil, plain, []byte(kind))), life)
	return nil
}

// read returns nil if the cookie is missing, altered or expired.
func (j *jar) read(r *http.Request, kind string) (*sealed, error) {
	text := cookieValue(r, j.prefix+"-"+kind)
	if text == "" {
		return nil, nil
	}
	aead, err := j.cipher(r.Context())
	if err != nil {
		return nil, err
	}
	data, _ := base64.RawURLEncoding.DecodeString(text) // What is malformed fails to open.
	plain, err := aead.Open(nil, nil, data, []byte(kind))
	var value sealed
	if err != nil || json.Unmarshal(plain, &value) != nil || time.Now().After(value.Expires) {
		return nil, nil
	}
	return &value, nil
}

func (j *jar) remove(w http.ResponseWriter, r *http.Request, kind string) {
	setCookie(w, r, j.prefix+"-"+kind, "", -time.Second)
}

func setCookie(w http.ResponseWriter, r *http.Request, name, value string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: name, Value: value, Path: "/", MaxAge: int(life.Seconds()), HttpOnly: true,
		// Lax lets a link in an alert open signed in.
		SameSite: http.SameSiteLaxMode,
		// Behind a proxy that does TLS, only the browser's Origin tells.
		Secure: r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https:"),
	})
}

func cookieValue(r *http.Request, name string) string {
	if cookie, err := r.Cookie(name); err == nil {
		return cookie.Value
	}
	return ""
}
