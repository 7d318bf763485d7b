//! Amazon EMR: a list of configurations, a cluster with its steps, or a job run on EMR Serverless or EMR on EKS.

use anyhow::Result;
use foreshock_types::SparkVersion;
use serde_json::Value;

use super::tree::{count, field, find, items, scalar, text};
use super::{Job, submit};
use crate::node::{NODE_CORES, NODE_COUNT, NODE_MEMORY, NODE_SCALES, NODE_TYPE};
use crate::shapes::shape;

const YARN_MEMORY: &str = "yarn.nodemanager.resource.memory-mb";

/// The first release of EMR with each release of Spark, from its Release Guide.
const RELEASES: [((u16, u16), u16, u16); 8] = [
    ((8, 0), 4, 0),
    ((7, 0), 3, 5),
    ((6, 12), 3, 4),
    ((6, 8), 3, 3),
    ((6, 6), 3, 2),
    ((6, 3), 3, 1),
    ((6, 1), 3, 0),
    ((5, 20), 2, 4),
];

/// From "Spark job properties" in the EMR Serverless User Guide.
const SERVERLESS_DEFAULTS: [(&str, &str); 8] = [
    ("spark.master", "custom:emr-serverless"),
    ("spark.emr-serverless.executor.disk", "20g"),
    ("spark.executor.cores", "4"),
    ("spark.executor.memory", "14g"),
    ("spark.executor.instances", "3"),
    ("spark.driver.cores", "4"),
    ("spark.driver.memory", "14g"),
    ("spark.dynamicAllocation.enabled", "true"),
];

fn having<'a>(document: &'a Value, name: &str) -> Vec<&'a Value> {
    find(document, &|object| field(object, name).is_some()).into_iter().map(|(object, _)| object).collect()
}

fn first_text(document: &Value, name: &str) -> Option<String> {
    having(document, name).first().and_then(|object| text(object, name))
}

pub fn jobs(document: &Value) -> Result<Vec<Job>> {
    let configurations = having(document, "Classification");
    let release = first_text(document, "ReleaseLabel");
    let parameters = first_text(document, "sparkSubmitParameters");
    let steps = steps(document);
    if configurations.is_empty() && release.is_none() && parameters.is_none() && steps.is_empty() {
        return Ok(Vec::new());
    }
    let mut job = Job { spark_version: release.as_deref().and_then(spark_version), ..Job::default() };
    for configuration in configurations {
        match text(configuration, "Classification").as_deref() {
            Some("spark-defaults") => job.set_all("", field(configuration, "Properties"))?,
            Some("spark")
                if text(configuration, "Properties.maximizeResourceAllocation").as_deref() == Some("true") =>
            {
                let unsized_ =
                    "maximizeResourceAllocation sizes the executors that it leaves open: an event log shows how";
                job.warnings.push(unsized_.to_owned());
            }
            _ => {}
        }
    }
    // Every cluster of EMR sets it, as their event logs show.
    job.imply("spark.sql.emr.internal.extensions", "com.amazonaws.emr.spark.EmrSparkSessionExtensions");
    if let Some(parameters) = parameters {
        job.submit_line(&parameters)?;
    }
    if !having(document, "sparkSubmit").is_empty() {
        SERVERLESS_DEFAULTS.iter().for_each(|(key, value)| job.imply(key, value));
    } else if !having(document, "sparkSubmitJobDriver").is_empty() {
        job.imply("spark.master", "k8s://cluster");
    } else if release.is_some() {
        on_ec2(&mut job, document)?;
    } else {
        let open = ["spark.executor.cores", "spark.executor.memory", "spark.dynamicAllocation.enabled"];
        let open: Vec<_> = open.into_iter().filter(|key| !job.written.contains_key(*key)).collect();
        if !open.is_empty() {
            job.warnings
                .push(format!("EMR has its own defaults for {}, and Spark's are taken instead", open.join(", ")));
        }
    }
    if steps.is_empty() {
        return Ok(vec![one_executor_a_node(job)]);
    }
    let with_step = |(name, arguments): (Option<String>, Vec<String>)| {
        let mut job = Job { name, ..job.clone() };
        job.submit(&arguments).map(|()| one_executor_a_node(job))
    };
    steps.into_iter().map(with_step).collect()
}

fn spark_version(label: &str) -> Option<SparkVersion> {
    let SparkVersion(major, minor, _) = label.trim_start_matches(|c: char| !c.is_ascii_digit()).parse().ok()?;
    RELEASES
        .iter()
        .find(|(first, ..)| (major, minor) >= *first)
        .map(|(_, major, minor)| SparkVersion(*major, *minor, 0))
}

/// The name and the `spark-submit` arguments of each step that runs Spark.
fn steps(document: &Value) -> Vec<(Option<String>, Vec<String>)> {
    let steps = find(document, &|object| field(object, "Args").is_some()).into_iter().filter_map(|(step, holder)| {
        let mut arguments: Vec<String> = items(step, "Args").iter().filter_map(scalar).collect();
        if arguments.first().is_some_and(|program| submit::is_launcher(program)) {
            arguments.remove(0);
        } else if !text(step, "Type").is_some_and(|kind| kind.eq_ignore_ascii_case("spark")) {
            return None;
        }
        Some((text(step, "Name").or_else(|| text(holder, "Name")), arguments))
    });
    steps.collect()
}

fn on_ec2(job: &mut Job, document: &Value) -> Result<()> {
    job.imply("spark.master", "yarn");
    job.imply("spark.dynamicAllocation.enabled", true);
    // As its clusters' event logs show.
    job.imply("spark.yarn.executor.memoryOverheadFactor", 0.1875);
    let groups = workers(document)?;
    // The type that does most of the work stands for all, and the others count by their cores.
    let cores = |node: &str| shape(node).map(|shape| u64::from(shape.cores));
    let all_cores = |(node, count): &(String, u32)| cores(node).unwrap_or(1) * u64::from(*count);
    let Some((node, _)) = groups.iter().rev().max_by_key(|group| all_cores(group)) else { return Ok(()) };
    job.imply(NODE_TYPE, node);
    let mut nodes: u64 = match cores(node).filter(|_| groups.iter().all(|(node, _)| cores(node).is_some())) {
        Some(cores) => groups.iter().map(all_cores).sum::<u64>() / cores,
        None => groups.iter().map(|(_, count)| u64::from(*count)).sum(),
    };
    if let Some(limits) = having(document, "MaximumCapacityUnits").first() {
        let most = u64::from(count(limits, "MaximumCapacityUnits")?.unwrap_or(0));
        nodes = match text(limits, "UnitType").as_deref() {
            Some("VCPU") => cores(node).map_or(nodes, |cores| most / cores),
            Some("InstanceFleetUnits") => {
                let of_node = |one: &&Value| text(one, "InstanceType").as_ref() == Some(node);
                let weights = having(document, "WeightedCapacity").into_iter().rfind(of_node).map(weight);
                most / u64::from(weights.transpose()?.unwrap_or(1))
            }
            _ => most,
        };
    }
    if nodes > 0 {
        job.imply(NODE_COUNT, nodes);
    }
    if ["MaximumCapacityUnits", "MaxCapacity"].iter().any(|limit| !having(document, limit).is_empty()) {
        job.imply(NODE_SCALES, true);
    }
    if let Some(shape) = shape(node) {
        let set = having(document, YARN_MEMORY).first().and_then(|site| scalar(field(site, YARN_MEMORY)?));
        job.imply(NODE_CORES, shape.cores);
        job.imply(NODE_MEMORY, set.unwrap_or((shape.usable.0 >> 20).to_string()));
    }
    Ok(())
}

/// The type of each group or fleet of workers, and the most machines that it has.
fn workers(document: &Value) -> Result<Vec<(String, u32)>> {
    let mut groups = Vec::new();
    if let Some(instances) = having(document, "SlaveInstanceType").first() {
        let workers = count(instances, "InstanceCount")?.unwrap_or(0).saturating_sub(1);
        groups.extend(text(instances, "SlaveInstanceType").map(|node| (node, workers)));
    }
    for role in ["InstanceRole", "InstanceGroupType", "InstanceFleetType"] {
        let is_worker = |group: &&Value| text(group, role).is_some_and(|role| !role.eq_ignore_ascii_case("master"));
        for group in having(document, role).into_iter().filter(is_worker) {
            let fixed = count(group, "InstanceCount")?.or(count(group, "RequestedInstanceCount")?);
            let targets = [count(group, "TargetOnDemandCapacity")?, count(group, "TargetSpotCapacity")?];
            let fleet = targets.into_iter().flatten().fold(0, u32::saturating_add).div_ceil(weight(group)?);
            let most = count(group, "AutoScalingPolicy.Constraints.MaxCapacity")?.or(fixed).unwrap_or(fleet);
            groups.extend(first_text(group, "InstanceType").map(|node| (node, most)));
        }
    }
    Ok(groups)
}

/// The units of a fleet's capacity that one machine of its first type counts for.
fn weight(fleet: &Value) -> Result<u32> {
    let first = having(fleet, "WeightedCapacity").first().map(|node| count(node, "WeightedCapacity"));
    Ok(first.transpose()?.flatten().unwrap_or(1).max(1))
}

/// On machines of an unknown size, the cores and memory that are then asked for are a whole node's.
fn one_executor_a_node(mut job: Job) -> Job {
    let is_open = !job.implied.contains_key(NODE_CORES) && !job.written.contains_key("spark.executor.cores");
    if let Some(nodes) = job.implied.get(NODE_COUNT).filter(|_| is_open).cloned() {
        job.imply("spark.dynamicAllocation.maxExecutors", nodes);
    }
    job
}
