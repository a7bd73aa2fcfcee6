package api

import (
	"net/http"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/rest"
)

func (a *API) credentialRoutes() {
	a.JSON(rest.Route{Pattern: "GET /v1/whoami", Summary: "Describe the token"},
		func(c *call, _ rest.None) (orbit.Credential, error) {
			credential := c.Who.Credential
			credential.Cluster = a.service.Cluster
			return credential, nil
		})
	a.JSON(rest.Route{Pattern: "GET /v1/apps/{app}/credentials", Summary: "List credentials", Scope: orbit.ScopeManage},
		func(c *call, _ rest.None) (*orbit.CredentialList, error) {
			return a.service.Credentials(c.Context(), c.Who, c.PathValue("app"))
		})
	a.JSON(rest.Route{Pattern: "POST /v1/apps/{app}/credentials", Summary: "Make a credential", Scope: orbit.ScopeManage, Status: http.StatusCreated},
		func(c *call, wanted orbit.CredentialRequest) (*orbit.Credential, error) {
			return a.service.CreateCredential(c.Context(), c.Who, c.PathValue("app"), wanted)
		})
	a.JSON(rest.Route{Pattern: "POST /v1/apps/{app}/credentials/{name}/rotate", Summary: "Rotate a credential", Scope: orbit.ScopeManage},
		func(c *call, rotation orbit.CredentialRotation) (*orbit.Credential, error) {
			return a.service.RotateCredential(c.Context(), c.Who, c.PathValue("app"), c.PathValue("name"), rotation)
		})
	a.JSON(rest.Route{Pattern: "DELETE /v1/apps/{app}/credentials/{name}", Summary: "Revoke a credential", Scope: orbit.ScopeManage, Status: http.StatusNoContent},
		func(c *call, _ rest.None) (rest.None, error) {
			return rest.None{}, a.service.DeleteCredential(c.Context(), c.Who, c.PathValue("app"), c.PathValue("name"))
		})
}
