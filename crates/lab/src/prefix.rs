//! An address with the length of its network part.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use crate::error::{Error, invalid};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Prefix {
    pub address: IpAddr,
    pub length: u8,
}

impl Prefix {
    /// The same prefix with the host part cleared.
    pub fn network(self) -> Prefix {
        let host = |bits: u32| u128::MAX.checked_shr(128 - bits + u32::from(self.length)).unwrap_or(0);
        let address = match self.address {
            IpAddr::V4(address) => Ipv4Addr::from_bits(address.to_bits() & !(host(32) as u32)).into(),
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() & !host(128)).into(),
        };
        Prefix { address, ..self }
    }

    pub fn contains(self, address: IpAddr) -> bool {
        Prefix { address, ..self }.network() == self.network()
    }
}

/// Reads `192.0.2.1/24` or `2001:db8::1/64`. With no length, the address stands alone.
impl FromStr for Prefix {
    type Err = Error;

    fn from_str(text: &str) -> Result<Prefix, Error> {
        let (address, length) =
            text.split_once('/').map_or((text, None), |(left, right)| (left, Some(right)));
        let address: IpAddr = (address.trim().parse())
            .map_err(|_| invalid!("`{text}` is not an address such as 192.0.2.1/24 or 2001:db8::1/64"))?;
        let most = if address.is_ipv4() { 32 } else { 128 };
        let length = (length.map_or(Some(most), |length| length.trim().parse().ok()))
            .filter(|&length| length <= most)
            .ok_or_else(|| invalid!("the prefix length in `{text}` must be a number from 0 to {most}"))?;
        Ok(Prefix { address, length })
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.address, self.length)
    }
}

#[cfg(test)]
mod tests {
    use super::Prefix;

    #[test]
    fn the_host_part_is_cleared() {
        for (text, network) in [
            ("192.0.2.77/26", "192.0.2.64/26"),
            ("192.0.2.77", "192.0.2.77/32"),
            ("192.0.2.77/0", "0.0.0.0/0"),
            ("2001:db8::1/64", "2001:db8::/64"),
            ("2001:db8::1/0", "::/0"),
        ] {
            assert_eq!(text.parse::<Prefix>().unwrap().network().to_string(), network);
        }
        assert!("192.0.2.1/33".parse::<Prefix>().is_err());
    }
}
