package pades

// TokenKey names a key in a PKCS#11 token or hardware security module.
type TokenKey struct {
	// Module is the path of the vendor's library, which is loaded into this process. Never take it
	// from someone who may not run code here.
	Module string `json:"module"`
	// Token and Label are the labels of the token and of the key in it.
	Token string `json:"token"`
	Label string `json:"label"`
	PIN   string `json:"pin"`
}

// OpenToken logs in to a token and returns an identity whose key stays there. With no certificates
// it uses the one stored under the key's label. Close the identity after use.
//
// It needs a build with cgo, which is Go's default where a C compiler is installed.
func OpenToken(key TokenKey, certificates []byte) (*Identity, error) {
	if key.Module == "" || key.Token == "" || key.Label == "" || key.PIN == "" {
		return nil, refuse(InvalidOption, "a PKCS#11 key needs a module, the token's label, the key's label and a PIN")
	}
	return openToken(key, certificates)
}
