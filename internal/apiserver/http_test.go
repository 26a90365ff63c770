package apiserver

import (
	"net/http"

	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api/params"
)

type httpStatusSuite struct{}

var _ = gc.Suite(&httpStatusSuite{})

func (*httpStatusSuite) TestEachErrorCodeHasItsStatus(c *gc.C) {
	for status, codes := range map[int][]string{
		http.StatusBadRequest:            {params.CodeBadRequest, params.CodeNotValid, params.CodeNotSupported},
		http.StatusUnauthorized:          {params.CodeUnauthorized, params.CodeNoCreds, params.CodeDead, params.CodeNotProvisioned},
		http.StatusForbidden:             {params.CodeForbidden},
		http.StatusNotFound:              {params.CodeNotFound, params.CodeModelNotFound, params.CodeUserNotFound},
		http.StatusMethodNotAllowed:      {params.CodeMethodNotAllowed},
		http.StatusConflict:              {params.CodeNotYetAvailable},
		http.StatusRequestEntityTooLarge: {params.CodeQuotaLimitExceeded},
		http.StatusInternalServerError:   {"", "no such code"},
		http.StatusServiceUnavailable:    {params.CodeTryAgain, params.CodeNoQuorum},
	} {
		for _, code := range codes {
			c.Check(httpStatus(code), gc.Equals, status, gc.Commentf("code %q", code))
		}
	}
}
