"""Vendors' tokens, as RE2 patterns. One with a long random value behind a short prefix needs no line here."""

UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"

# Nothing else has these shapes, so they count wherever they stand.
CERTAIN = "|".join(
    (
        r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}",
        r"gl(?:pat|ptt|rt|dt|cbt|ft|ffct|imt|oas|soat|agent)-[\w.-]{19,}[\w-]|GR1348941[\w-]{20,}",
        r"xox[abeoprs]-[A-Za-z0-9-]{10,}|xapp-\d-[A-Za-z0-9-]{10,}",
        r"(?:AKIA|\b(?:ASIA|ABIA|ACCA|A3T[A-Z0-9]))[A-Z0-9]{16,}",
        r"AIza[\w-]{30,}|GOCSPX-[\w-]{20,}|ya29\.[\w.-]{20,}|\b1//0[\w-]{40,}",
        r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w.-]*[\w-]|eyJ[\w-]{8,}\.[\w-]{8,}\.",
        r"npm_[A-Za-z0-9]{30,}|pypi-AgE[\w-]{30,}|do[por]_v1_[A-Za-z0-9]{30,}",
        r"\b[sr]k_(?:live|test|prod)_[A-Za-z0-9]{10,}|whsec_[A-Za-z0-9+/]{24,}",
        r"sk-(?:ant|proj)-[\w-]{20,}|SG\.[\w-]{20,}\.[\w-]{20,}",
        r"AstraCS:[\w:]{40,}|AGE-SECRET-KEY-1[A-Z0-9]{40,}|FLWSECK(?:_TEST)?-[\w-]{12,}",
        r"\bA3-[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}",
        r"\d{6,}:AA[\w-]{33}|\b\d{15,}\|[\w-]{27,}",
        r"\b[MNO][A-Za-z0-9]{23,}\.[\w-]{6}\.[\w-]{27,38}\b",
        r"[\w~.-]+\dQ~[\w~.-]{31,}",
        r"[A-Za-z0-9]+\.atlasv1\.[\w=-]{60,}|\bpat[A-Za-z0-9]{14}\.[0-9a-f]{64}",
        r"\b[0-9a-f]{32}-us\d\d?\b|\b1000\.[0-9a-f]{32}\.[0-9a-f]{32}|\bv1\.0-[0-9a-f]{24}-[0-9a-f]{100,}",
        r"\b(?:SK[0-9a-f]{32}|AA[0-9a-f]{40}|API-[A-Z0-9]{26}|2[A-Za-z0-9]{26}_\d[A-Za-z0-9]{20})\b",
    )
)

# These could also begin a name, so what follows must look generated.
_PREFIXES = r"""
    sk- sk_ sk\. hf_ gsk_ r8_ xai- pplx- nvapi- tvly- lsv2_ pcsk_ api_org_ secret_ key- tskey- dnkey- ico-
    shp(?:at|ca|pa|ss)_ shippo_ duffel_ sq0[a-z]{3}- EAA[AMC] EZ[AT]K xkeysib- xsmtpsib- pscale_
    dckr_[op]at_ hv[sbr]\. dp\.[a-z]{2,5}\. dt0[a-z]\d\d\. glc_ glsa_ eyJrIjoi ops_eyJ sntry[su]_ NR[A-Z]{2}-
    ATATT ATCTT ATBB BBDC- AKCp cmVmd ABSK bedrock-api-key- da2- LTAI AQVN 4b1d p8e- s-s4t2 sha256~ CLOJARS_
    fo1_ fm[12][ar]?_ fio-u- HRKU- PMAK- CFPAT- CCIPAT_ tk-us- tfp_ sgp_ sm_[aps]at_
    fig[dpuo][rh]?_ pat-(?:na|eu)\d- [ps]at\. rh-api- sec-c- ptr_ phx_ pgar_ bb_(?:pr|ma)_ tkn\.v1_ sl\. na1\.
    sb_secret_ API_KEY AK1 eu01xx ZXlK access-(?:sandbox|development|production)- AAAAAAAAAAAAAAAAAAAAAA
"""
LIKELY = rf"(?:{'|'.join(_PREFIXES.split())})[\w+/-][\w+/=.%-]{{14,}}[\w+/=-]"
