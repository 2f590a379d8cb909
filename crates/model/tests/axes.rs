use pqshake_model::*;

fn with_every_example() -> Cell {
    let mut cell = Cell::new(TlsSetup::new("x25519", "ed25519"), Network::ideal());
    for axis in Cell::axes() {
        axis.set(&mut cell, axis.flag.example).unwrap();
        assert!(!axis.is_default(&cell), "{}", axis.flag.name);
    }
    cell
}

/// The numbers are FNV-1a of the texts that the first release hashed.
#[test]
fn a_cell_keeps_its_identity_in_every_release() {
    let mut cell = Cell::new(TlsSetup::new("x25519", "ed25519"), Network::ideal());
    assert_eq!(cell.identity(), 4592754026427658552);

    cell.network = parse_netem("loss gemodel 1% 30% 70% 0.1%").unwrap();
    cell.tls.cert = Some("ab12".into());
    let settings = "engine=ns3 cc=reno nagle=on drop=client:1 timeout=1s client-cpu-scale=2 \
        handshake=retry+mutual chain=mldsa44>sig scts=3 ocsp=on hello=browser key-shares=x448+p256 \
        response=1KiB flush=push rtt=8.5ms jitter=2ms rate=1.5mbit wifi=n distance=7.5m mtu=1280 \
        queue=4 offload=none initcwnd=20 client-initcwnd=5";
    for (name, text) in settings.split(' ').filter_map(|setting| setting.split_once('=')) {
        let axis = Cell::axes().iter().find(|axis| axis.flag.name == name).unwrap();
        axis.set(&mut cell, text).unwrap();
    }
    assert_eq!(cell.identity(), 14705482614878002101);
}

#[test]
fn every_axis_reads_its_own_text_and_is_stored() {
    let cell = with_every_example();
    let mut again = Cell::new(TlsSetup::new("x25519", "ed25519"), Network::ideal());
    for axis in Cell::axes() {
        if let Some(text) = axis.text(&cell) {
            axis.set(&mut again, &text).unwrap();
        }
    }
    assert_eq!(again, cell);
    assert_eq!(serde_json::from_value::<Cell>(serde_json::json!(cell)).unwrap(), cell);
}

#[test]
fn help_names_the_declared_default() {
    for axis in Cell::axes() {
        let (mut cell, help) = (Cell::default(), axis.flag.help.trim_end_matches(']'));
        if let Some((_, text)) = help.split_once("[default: ")
            && axis.set(&mut cell, text).is_ok()
        {
            assert_eq!(cell, Cell::default(), "{}", axis.flag.name);
        }
    }
}

#[test]
fn an_absent_axis_has_its_default_and_a_misspelt_one_is_refused() {
    let read = serde_json::from_str::<Cell>;
    assert_eq!(read(r#"{"tls": {}, "network": {}}"#).unwrap(), Cell::default());
    assert!(read(r#"{"network": {"rtt_nz": 5}}"#).is_err());
}

#[test]
fn an_engine_refuses_an_axis_that_it_does_not_list() {
    struct DelayOnly;
    impl Engine for DelayOnly {
        fn capabilities(&self) -> Capabilities {
            Capabilities { axes: "rtt delay", activity: "", is_slow: false, writes_captures: false }
        }
        fn check_values(&self, _: &Cell) -> Result<(), Invalid> {
            Ok(())
        }
        fn round_trips(&self, _: &[Job]) -> Result<Vec<Option<u32>>, EngineError> {
            unreachable!()
        }
        fn run(&self, _: &[Job], _: &mut dyn Sink) -> Result<(), EngineError> {
            unreachable!()
        }
    }
    let mut cell = Cell::default();
    (cell.network.rtt, cell.tls.ocsp) = (Nanos::millis(5), true);
    assert_eq!(DelayOnly.check(&cell), Ok(()));
    cell.nagle = true;
    assert!(DelayOnly.check(&cell).unwrap_err().0.contains("--nagle"));
}
