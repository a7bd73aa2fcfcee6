//go:build !cgo

package pades

func openToken(TokenKey, []byte) (*Identity, error) {
	return nil, refuse(InvalidOption, "this build has no PKCS#11 support; build it with CGO_ENABLED=1 and a C compiler")
}
