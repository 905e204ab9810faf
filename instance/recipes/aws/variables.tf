variable "disk_file" {
  description = "The file that `bailey image disk bailey.vmdk` wrote. It is used once: later releases come by `bailey update`."
  type        = string
}

variable "allowed" {
  description = "The address ranges that may reach port 443. A phone on the move, and a certificate by ACME, need 0.0.0.0/0."
  type        = list(string)
}

variable "name" {
  type    = string
  default = "bailey"
}

variable "disk_gib" {
  description = "Raise it and restart the machine, and the volume grows."
  type        = number
  default     = 32

  validation {
    condition     = var.disk_gib >= 8 && var.disk_gib <= 4096
    error_message = "The disk must have from 8 to 4096 GiB."
  }
}

variable "region" {
  type = string
}

variable "machine" {
  description = "An x86-64 instance type that has NitroTPM."
  type        = string
  default     = "t3.small"
}

variable "uefi_data" {
  description = "For Secure Boot: a store of UEFI variables in AWS's format, in base64, with your bailey.esl as PK, KEK and db."
  type        = string
  default     = null
}
