"""What a human or mouse gene's symbol says of its family. Letter case is ignored."""

import re
from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool

_TRANSCRIPTION_FACTORS = (
    # Homeodomain
    r"HOX[A-D]\d+|(PAX|LHX|DLX|IRX|SIX|MSX|EMX|OTX|CDX|GBX|GSX|PITX|PRRX|TLX|ALX|VSX|VAX|EVX)\d",
    r"(LBX|DBX|HMX|BARX|BARHL|MEOX|MEIS|PBX|PKNOX|TGIF|ISL|ONECUT|CUX|SATB|ZEB|ZFHX|PROX|EN)\d",
    r"NKX\d[-.]\d|POU\dF\d|(PHOX2|LMX1|HNF1)[AB]|NANOG|GSC|HHEX|HOPX|MIXL1|MNX1|PDX1|HESX1|SHOX2?",
    r"ARX|CRX|RAX|NOTO|UNCX|DUX4?",
    # Helix-loop-helix
    r"(HES|HEY|ID|ASCL|ATOH|NEUROD|NEUROG|OLIG|HAND|TWIST|MESP|TAL|NPAS|NHLH|SIM|SREBF|MXD|USF)\d",
    r"BHLH[AE]\d+|MYC[LN]?|MYOD1|MYOG|MYF[56]|MSGN1|PTF1A|LYL1|MITF|TFE[3BC]|HIF[13]A|EPAS1|AHR",
    r"TCF\d+(L\d)?|ARNT[L2]?|CLOCK|MAX|SCX",
    # Leucine zipper
    r"JUN[BD]?|FOS(B|L[12])?|ATF[1-7]|BATF[23]?|CEBP[ABDEG]|CREB[135](L\d)?|CREM|MAF[ABFGK]?",
    r"BACH[12]|NFE2(L\d)?|XBP1|DDIT3|NFIL3|HLF",
    # Zinc finger
    r"(ZNF|ZFP|ZBTB|ZSCAN|ZKSCAN|KLF|PRDM)\d+[A-F]?|SP[1-9]|BCL(6B?|11[AB])|GFI1B?|MYT1L?",
    r"(GATA|EGR|GLI|GLIS|ZIC|SNAI|SALL|IKZF|OSR|OVOL|FEZF|INSM|ZFPM|TSHZ|PLAGL|HIC|YY|WT)\d",
    r"REST|CTCF|MECOM|TRPS1",
    # Nuclear receptor
    r"NR\d[A-I]\d|(RAR|RXR|ROR|ESRR|PPAR|THR)[A-DG]|ESR[12]|HNF4[AG]|AR|PGR|VDR",
    # Forkhead, high-mobility group, T-box and ETS
    r"FOX[A-S]\d[AB]?|SOX\d+|SRY|LEF1|TOX[2-4]?|HMGA[12]|TBX\d+|TBXT|T|TBR1|EOMES",
    r"(ETS|ETV|ELF|ELK)\d|SPI[1BC]|ERG|FLI1|FEV|EHF|SPDEF|GABPA",
    # Those that signals act through, and smaller families
    r"(STAT|SMAD|IRF|TEAD|NFATC|NFKB|RUNX|E2F|RFX|EBF|GRHL|DMRT|HSF|GCM)\d[AB]?|REL[AB]?|RBPJL?",
    r"MEF2[A-D]|TFAP2[A-E]|TFCP2(L1)?|NFI[ABCX]|MYB(L[12])?|TR?P[567]3|ARID[35][AB]|SRF|UTF1",
)
_HOUSEKEEPING = (
    # Mitochondrial and ribosomal genes, translation, and the respiratory chain
    r"MT-.+|MTRNR2L\d+|M?RP[LS]\d+[ABCLXY]?\d?(P\d+|-PS\d*|RT)?|RPLP[012]|RPSA|FAU|UBA52|RACK1",
    r"RN(18|28|45)S.*|EEF(1A1|1B2|1D|1G|2)|TPT1|NACA|ATP5[A-Z]+\d?|NDUF[ABCSV]+\d+|COX[4-8][A-I]\d?",
    r"UQCR[A-Z0-9]+",
    # Replication histones, and the usual reference genes
    r"HIST[1-4]H.+|H(2A|2B|3|4)C\d+|H3F3[AB]|H3-3[AB]|ACTB|ACTG1|GAPDH|B2M|PPIA|UB[BC]|HPRT1?",
    r"TMSB(4X|10)|FTL1?|FTH1|PTMA",
    # Signs of how cells were handled, of the donor's sex, and spike-ins
    r"MALAT1|NEAT1|GM42418|GM26917|AY036118|HSPA(1[AB]|8)|HSP90A[AB]1|HSP[DE]1|DNAJB1",
    r"XIST|DDX3Y|EIF2S3Y|EIF1AY|KDM5D|UTY|ERCC-\d+",
)


def is_transcription_factor(names: Sequence[str]) -> Bool[np.ndarray, " genes"]:
    return _matches(_TRANSCRIPTION_FACTORS, names)


def is_housekeeping(names: Sequence[str]) -> Bool[np.ndarray, " genes"]:
    return _matches(_HOUSEKEEPING, names)


def _matches(patterns: tuple[str, ...], names: Sequence[str]) -> np.ndarray:
    pattern = re.compile("|".join(patterns), re.IGNORECASE)
    return np.array([pattern.fullmatch(name) is not None for name in names], bool)
