use foreshock_types::Bytes;
use foreshock_types::settings::REDACTED;
use proptest::prelude::*;

use super::*;

fn conf(version: &str, pairs: &[(&str, &str)]) -> Conf {
    Conf::new(
        &pairs.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect(),
        version.parse().unwrap(),
    )
}

#[test]
fn defaults_follow_the_release() {
    let flag = |version, key| conf(version, &[]).flag(key).unwrap();
    assert!(!flag("3.1", "spark.sql.adaptive.enabled") && flag("3.2", "spark.sql.adaptive.enabled"));
    assert!(!flag("3.5.9", "spark.sql.ansi.enabled") && flag("4.0", "spark.sql.ansi.enabled"));
    assert!(!flag("4.0", "spark.checkpoint.compress") && flag("4.1", "spark.checkpoint.compress"));
    assert_eq!(conf("3.5", &[]).bytes("spark.sql.maxBroadcastTableSize"), Some(8 << 30));
    assert_eq!(conf("3.1", &[]).text("spark.eventLog.compression.codec").unwrap(), "lz4");
    assert_eq!(conf("4.1", &[]).int("spark.default.parallelism"), None);
}

#[test]
fn every_default_is_a_value_of_its_own_type() {
    for version in ["2.4", "3.5", "4.1"] {
        let conf = conf(version, &[]);
        for key in Key::all().filter(|key| conf.text(key.name).is_some()) {
            assert!(conf.value(key.name).is_some(), "{key:?}");
        }
    }
}

#[test]
fn bare_numbers_take_their_keys_unit() {
    let set =
        [("spark.executor.memory", "512"), ("spark.shuffle.file.buffer", "64"), ("spark.driver.maxResultSize", "9")];
    assert_eq!(set.map(|(key, _)| conf("4.1", &set).bytes(key).unwrap()), [512 << 20, 64 << 10, 9]);
    let set = [("spark.sql.broadcastTimeout", "7"), ("spark.locality.wait", "7")];
    assert_eq!(set.map(|(key, _)| conf("4.1", &set).millis(key).unwrap()), [7000, 7]);
}

#[test]
fn what_spark_rejects_has_no_value() {
    for text in ["1.5g", "4 g", "4gib", "g", "", "+4g", "99999999p"] {
        assert_eq!(conf("4.1", &[("spark.executor.memory", text)]).bytes("spark.executor.memory"), None, "{text}");
    }
}

#[test]
fn older_names_and_fallbacks_are_followed() {
    let old = ("spark.yarn.executor.memoryOverhead", "2g");
    assert_eq!(conf("3.5", &[old]).cluster().overhead, Bytes(2 << 30));
    assert_eq!(conf("3.5", &[old, ("spark.executor.memoryOverhead", "1g")]).cluster().overhead, Bytes::GIB);
    let advisory = "spark.sql.adaptive.advisoryPartitionSizeInBytes";
    assert_eq!(conf("3.5", &[]).bytes(advisory), Some(64 << 20));
    let legacy = ("spark.sql.adaptive.shuffle.targetPostShuffleInputSize", "1m");
    assert_eq!(conf("3.5", &[legacy]).bytes(advisory), Some(1 << 20));
}

#[test]
fn the_master_decides_the_cluster() {
    let shape = |master, more: &[(&str, &str)]| {
        let cluster = conf("4.1", &[&[("spark.master", master)], more].concat()).cluster();
        (cluster.executors, cluster.cores, cluster.heap.0 >> 20)
    };
    let memory = [("spark.driver.memory", "2g"), ("spark.executor.memory", "8g")];
    assert_eq!(shape("local[4, 2]", &memory), (Some(1), Some(4), 2048));
    assert_eq!(shape("local[*]", &[]), (Some(1), None, 1024));
    assert_eq!(shape("local-cluster[3, 2, 1536]", &[]), (Some(3), Some(2), 1536));
    assert_eq!(shape("local-cluster[3,2,1536]", &[("spark.executor.instances", "8")]).0, Some(8));
    assert_eq!(shape("yarn", &memory), (Some(2), Some(1), 8192));
    assert_eq!(shape("spark://host:7077", &[]), (None, None, 1024));
    assert_eq!(shape("spark://host:7077", &[("spark.cores.max", "12"), ("spark.executor.cores", "4")]).0, Some(3));
}

#[test]
fn dynamic_allocation_and_overhead_follow_spark() {
    let cluster = conf(
        "3.5",
        &[
            ("spark.master", "k8s://https://api"),
            ("spark.kubernetes.resource.type", "python"),
            ("spark.executor.memory", "10g"),
            ("spark.executor.instances", "5"),
            ("spark.dynamicAllocation.enabled", "TRUE"),
            ("spark.dynamicAllocation.minExecutors", "2"),
        ],
    )
    .cluster();
    assert_eq!(cluster.dynamic, Some(DynamicAllocation { min: 2, initial: 5, max: None }));
    assert_eq!((cluster.executors, cluster.overhead, cluster.containers), (None, Bytes(4 << 30), true));
    assert_eq!(conf("3.5", &[]).cluster().overhead, Bytes(384 << 20));
}

#[test]
fn dataprocs_ten_thousand_executors_are_no_limit() {
    let most = |count| {
        let set = [("spark.dynamicAllocation.enabled", "true"), ("spark.dynamicAllocation.maxExecutors", count)];
        conf("3.5", &set).cluster().dynamic.unwrap().max
    };
    assert_eq!([most("10000"), most("2000")], [None, Some(2000)]);
}

#[test]
fn databricks_has_its_own_adaptive_broadcast_threshold() {
    let mebibytes = |pair| conf("3.5", &[pair]).bytes("spark.sql.adaptive.autoBroadcastJoinThreshold").map(|b| b >> 20);
    assert_eq!(mebibytes(("spark.databricks.driverNodeTypeId", "i3.xlarge")), Some(30));
    assert_eq!(mebibytes(("spark.databricks.adaptive.autoBroadcastJoinThreshold", "1g")), Some(1024));
    assert_eq!(mebibytes(("spark.databricks.delta.autoCompact.enabled", "true")), None);
}

#[test]
fn only_a_declared_key_shows_its_value() {
    for key in ["spark.myapp.pin", "spark.executorEnv.REGION", "spark.hadoop.acme.code", "acme.code"] {
        assert_eq!([redact(key, "1234"), redact(key, "x")], [REDACTED, REDACTED], "{key}");
    }
    assert_eq!(redact("spark.sql.catalog.lake.header.X-Tenant", "x"), REDACTED);
    let shown = [
        ("spark.yarn.executor.memoryOverhead", "2g"),
        ("spark.hadoop.fs.s3a.connection.maximum", "200"),
        ("spark.hadoop.fs.s3a.committer.name", "magic"),
        ("spark.databricks.workerNodeTypeId", "i3.xlarge"),
        ("spark.sql.catalog.lake", "org.apache.iceberg.spark.SparkCatalog"),
        ("spark.driver.extraJavaOptions", "-XX:+UseG1GC -Duser.timezone=UTC"),
    ];
    shown.into_iter().for_each(|(key, value)| assert_eq!(redact(key, value), value));
    assert_eq!(
        redact("spark.driver.extraJavaOptions", "-Dacme.code=x -Xss4m"),
        format!("-Dacme.code={REDACTED} -Xss4m")
    );
}

#[test]
fn secrets_are_found_by_key_or_by_value() {
    for (key, value) in [
        ("spark.hadoop.fs.s3a.secret.key", "x"),
        ("spark.hadoop.fs.azure.account.key.lake.dfs.core.windows.net", "x"),
        ("spark.executorEnv.DB_PASS", "x"),
        ("spark.driver.extraJavaOptions", "-Djavax.net.ssl.keyStorePassword=x"),
        ("spark.app.source", "postgres://etl:x@db/shop"),
        ("spark.app.source", "https://lake.blob.core.windows.net/a?sv=1&sig=x"),
    ] {
        assert_eq!(redact(key, value), REDACTED, "{key}");
    }
    assert_eq!(redact("spark.security.credentials.hive.enabled", "false"), "false");
    assert_eq!(redact("spark.shuffle.sort.bypassMergeThreshold", "200"), "200");
    assert_eq!(redact("spark.eventLog.dir", "abfss://logs@lake.dfs.core.windows.net/a").len(), 40);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn one_size_in_any_unit_is_one_value(gibibytes in 0i64..10_000) {
        let kind = Kind::Size { bare: 1 << 20 };
        for text in [format!("{gibibytes}G"), format!("{}", gibibytes << 10), format!("{}kb", gibibytes << 20)] {
            prop_assert_eq!(kind.parse(&text), Some(Value::Size(gibibytes << 30)));
        }
    }

    #[test]
    fn any_master_gives_a_cluster_that_can_run_a_task(master in r"(local|local-cluster|yarn)?\[?[0-9*, é-]{0,12}\]?") {
        let cluster = conf("4.1", &[("spark.master", &master)]).cluster();
        prop_assert!(cluster.executors != Some(0) && cluster.cores != Some(0));
    }
}
