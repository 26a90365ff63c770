controllers:
  sample:
    uuid: bf7ab8e6-ddf6-4d67-8ad0-60fce8fc1a66
    api-endpoints: ['127.167.93.228:17070']
    ca-cert: |
      -----BEGIN CERTIFICATE-----
      MIIBsTCCAVegAwIBAgIUMyCwOnshXTnwv41nBcGytAIGxOcwCgYIKoZIzj0EAwIw
      NDEPMA0GA1UEChMGR3JpZ3JpMSEwHwYDVQQDExhncmlncmkgY29udHJvbGxlciBz
      YW1wbGUwIBcNNzAwMTAxMDAwMDAwWhgPOTk5OTEyMzEyMzU5NTlaMDQxDzANBgNV
      BAoTBkdyaWdyaTEhMB8GA1UEAxMYZ3JpZ3JpIGNvbnRyb2xsZXIgc2FtcGxlMFkw
      EwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEiSypyjcwSOORivLbIx5+dl19KAunjIbp
      ahOhrjQjUFncznGFR+N65H2IezRG3X1m7xfCTenUCdjdmk5tg7Ltb6NFMEMwDgYD
      VR0PAQH/BAQDAgGGMBIGA1UdEwEB/wQIMAYBAf8CAQAwHQYDVR0OBBYEFK6bBti+
      Jxkw+uOrhPC42o2loohkMAoGCCqGSM49BAMCA0gAMEUCICbYAT+uC0hYiLgHWMqj
      Mkrqy+m00qqtnvaHCWGpDGZFAiEAmv8X9BWrBlEdAsRvUZ+a79G2OAyKagD0oqmI
      2mCCM5w=
      -----END CERTIFICATE-----
    cloud: local
    region: localhost
    type: local
    agent-version: 3.6.14.1
    active-controller-machine-count: 1
    controller-machine-count: 1
current-controller: sample
